package pipeline

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/builder/plan"
	"go.yaml.in/yaml/v3"
)

func samplePlan() *plan.Plan {
	return &plan.Plan{Architecture: "amd64", Cells: []*plan.Cell{
		{ID: "bookworm/base", Suite: "bookworm", Variant: "base", Pocket: "backports"},
		{ID: "noble/cuda", Suite: "noble", Variant: "cuda"},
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
		CUDA struct{ Image string }    `yaml:"build noble/cuda"`
		Plan struct{ Script []string } `yaml:"plan"`
	}
	if err != nil || yaml.Unmarshal(config, &jobs) != nil || jobs.Base.Image != "debian:bookworm" || jobs.CUDA.Image != "ubuntu:noble" ||
		!strings.Contains(jobs.Plan.Script[0], "--suite=bookworm-backports --suite=noble") {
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
