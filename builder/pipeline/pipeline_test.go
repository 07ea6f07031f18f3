package pipeline

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/plan"
	"go.yaml.in/yaml/v3"
)

func samplePlan() *plan.Plan {
	return &plan.Plan{Architecture: "amd64", Cells: []*plan.Cell{
		{ID: "bookworm/base", Suite: "bookworm", Variant: "base", Pocket: "backports"},
		{ID: "trixie/cuda", Suite: "trixie", Variant: "cuda"},
	}}
}

// scripts returns every shell script of a configuration, whichever engine it is for.
func scripts(node *yaml.Node) []string {
	var found []string
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 0 || !slices.Contains([]string{"run", "script", "before_script"}, node.Content[i-1].Value) {
			found = append(found, scripts(child)...)
			continue
		}
		for _, script := range append(child.Content, child) {
			found = append(found, script.Value)
		}
	}
	return found
}

func TestUsersTextReachesGpudebUnchanged(t *testing.T) {
	for _, text := range []string{
		"a b", `it's "quoted" \n \`, "$(touch ran) `touch ran` $HOME; touch ran", "${{ github.token }} $[[ inputs.x ]] }",
		"one\n  two: three\n\n- four # five \n", "tab\tcr\rescape\x1b", "<script>*&!%@ <% .Deb %>", "é\u2028\u0085\ufeff",
	} {
		for _, engine := range []Engine{GitLab, GitHub} {
			config, err := Write(engine, samplePlan(), Options{
				Package: text, Lint: true, PlanArgs: []string{text}, BuildArgs: []string{text}, Deb: text,
				Before: []string{command("gpudeb", text)},
			})
			var document yaml.Node
			if err == nil {
				err = yaml.Unmarshal(config, &document)
			}
			if err != nil {
				t.Fatalf("%s, %q: %v", engine, text, err)
			}
			got := 0
			for _, script := range scripts(&document) {
				if strings.Contains(script, "${{") || strings.Contains(script, "$[[") {
					t.Errorf("%s would expand part of %q", engine, script)
				}
				if strings.Contains(script, "gpudeb ") && !strings.Contains(script, "gpudeb report") {
					got += strings.Count(argumentsOf(t, script), "\x00"+text+"\x00")
				}
			}
			// The lint has it once, the plan and its JSON twice each, the build twice, and both preparations once.
			// So does each installation: GitLab's jobs share one, and GitHub's four have their own.
			if want := map[Engine]int{GitLab: 10, GitHub: 13}[engine]; got != want {
				t.Errorf("%s passes %q on whole %d times, want %d\n%s", engine, text, got, want, config)
			}
		}
	}
}

// argumentsOf runs a script among programs that only record their arguments, and returns those between NULs.
func argumentsOf(t *testing.T, script string) string {
	dir := t.TempDir()
	programs := []string{"gpudeb", "mkdir"}
	if strings.Contains(script, "apt-get") {
		programs = []string{"apt-get", "env", "sudo", "id", "mktemp", "cp"}
	}
	for _, name := range programs {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\nprintf '\\0%s\\0' \"$@\" >> arguments\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	_ = os.Symlink("/bin/sh", filepath.Join(dir, "sh"))
	_ = os.Mkdir(filepath.Join(dir, out), 0o755)
	shell := exec.Command("/bin/sh", "-ec", script)
	shell.Dir, shell.Env = dir, []string{"PATH=" + dir}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, output, script)
	}
	arguments, _ := os.ReadFile(filepath.Join(dir, "arguments"))
	return string(arguments)
}

func TestEachSuiteHasItsImageAndKeepsItsPocket(t *testing.T) {
	config, err := Write(GitLab, samplePlan(), Options{})
	var jobs struct {
		Base struct{ Image string }    `yaml:"build bookworm/base"`
		CUDA struct{ Image string }    `yaml:"build trixie/cuda"`
		Plan struct{ Script []string } `yaml:"plan"`
	}
	if err != nil || yaml.Unmarshal(config, &jobs) != nil || jobs.Base.Image != "debian:bookworm" || jobs.CUDA.Image != "debian:trixie" ||
		!strings.Contains(jobs.Plan.Script[0], "--suite=bookworm-backports --suite=trixie") {
		t.Errorf("%v\n%s", err, config)
	}
}

func TestWhatCannotStayTextIsRefused(t *testing.T) {
	for _, options := range []Options{{Image: "x:${{ secrets.A }}"}, {Image: "it's"}, {Package: "caf\xe9"}} {
		if _, err := Write(GitHub, samplePlan(), options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}

func TestASecretIsRefusedWhereverItIsGiven(t *testing.T) {
	for _, options := range []Options{
		{Deb: "https://example.org/gpudeb.deb?private_token=S3CRET"},
		{PlanArgs: []string{"--mirror=https://me:S3CRET^@example.org/debian"}},
		{BuildArgs: []string{"--extra-repository=deb https://S3CRET@example.org/ ./"}},
		{Before: []string{"wget https://$USER:S3CRET@example.org/orig.tar.gz"}},
		{Before: []string{"echo machine example.org login me password S3CRET >/etc/apt/auth.conf"}},
	} {
		if _, err := Write(GitLab, samplePlan(), options); err == nil || strings.Contains(err.Error(), "S3CRET") {
			t.Errorf("%+v: %v", options, err)
		}
	}
	if _, err := Write(GitLab, samplePlan(), Options{Before: []string{
		"wget https://ci-user:${TOKEN}@example.org/a https://$USER:$TOKEN@example.org/b https://example.org/c?token=$TOKEN",
		`echo "machine example.org login me password $PASSWORD" >/etc/apt/auth.conf`,
	}}); err != nil {
		t.Errorf("variables are refused: %v", err)
	}
}

func TestAPipelineFitsItsRunnersOrIsRefused(t *testing.T) {
	on := func(arch string) *plan.Plan { return &plan.Plan{Architecture: arch, Cells: samplePlan().Cells} }
	mixed := samplePlan()
	mixed.Cells[1].Suite = "noble"
	for _, c := range []struct {
		engine  Engine
		plan    *plan.Plan
		options Options
		want    string
	}{
		{GitHub, on("ppc64el"), Options{}, "GitHub has no runners for ppc64el"},
		{GitHub, on("ppc64el"), Options{Tags: []string{"self-hosted", "power"}}, `runs-on: ["self-hosted","power"]`},
		{GitLab, on("arm64"), Options{}, "usually get amd64 runners"},
		{GitLab, on("arm64"), Options{Tags: []string{"arm64"}}, `tags: ["arm64"]`},
		{GitLab, mixed, Options{}, "has no mirror for noble"},
		{GitLab, on("amd64"), Options{Backend: backend.Sbuild}, "/etc/subuid"},
		{GitHub, on("amd64"), Options{Image: NoImage}, "sudo --preserve-env gpudeb build"},
		{GitHub, on("amd64"), Options{Image: NoImage, Backend: backend.Layered}, "apparmor_restrict_unprivileged_userns=0"},
		{GitHub, on("amd64"), Options{}, `"${GITHUB_HEAD_REF:-}" ] || export GPUDEB_CCACHE_READ_ONLY=true`},
		{GitHub, on("amd64"), Options{}, `--build-number="${GITHUB_RUN_NUMBER:-0}"`},
		{GitLab, on("amd64"), Options{}, `--build-number="${CI_PIPELINE_IID:-0}"`},
	} {
		config, err := Write(c.engine, c.plan, c.options)
		if got := fmt.Sprint(string(config), err, Check(c.engine, c.plan, c.options)); !strings.Contains(got, c.want) {
			t.Errorf("no %q in\n%s", c.want, got)
		}
	}
}
