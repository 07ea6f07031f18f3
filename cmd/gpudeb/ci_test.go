package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/builder/plan"
	"go.yaml.in/yaml/v3"
)

// checkout is a packaging repository of the example, whose twins need no toolkit.
type checkout struct {
	*testing.T
	dir string
	env []string
}

func newCheckout(t *testing.T) checkout {
	t.Parallel()
	dir, env := exampleTree(t)
	c := checkout{t, dir, env}
	c.run(`printf 'Variant: twin\nRename: saxpy saxpy-twin\n' > debian/variants
		sed -i /Only-For/d debian/patches/*.patch
		git init -q && git add . && git commit -qm 'Package saxpy'`)
	return c
}

func (c checkout) try(script string) (string, error) {
	shell := exec.CommandContext(c.Context(), "sh", "-ec", script)
	shell.Dir, shell.Env = c.dir, c.env
	output, err := shell.CombinedOutput()
	return string(output), err
}

func (c checkout) run(script string) string {
	c.Helper()
	output, err := c.try(script)
	if err != nil {
		c.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

// tool returns the command that runs one of scripts/test-tool's tools.
func (c checkout) tool(name string) string {
	script, err := filepath.Abs(repoRoot + "/scripts/test-tool")
	must(c.T, err)
	cache, err := os.UserCacheDir()
	must(c.T, err)
	command := "XDG_CACHE_HOME='" + cache + "' '" + script + "' " + name
	if _, err := c.try(command + " --version"); err != nil {
		c.Skipf("NOT TESTED: %s is missing; to get it: scripts/test-tool --install", name)
	}
	return command
}

func (c checkout) runGitLab() (string, error) {
	needTool(c.T, "rsync", "apt install rsync")
	runner := c.tool("gitlab-ci-local")
	return c.try("git add . && " + runner + " --file debian/salsa-ci.yml --force-shell-executor --shell-isolation --no-color")
}

func TestGitLabPipelineBuildsEachCell(t *testing.T) {
	c := newCheckout(t)
	c.run(`gpudeb ci gitlab -o debian/salsa-ci.yml --orig "$(dirname "$PWD")" --before 'echo "it'\''s $((6 * 7))"'`)
	output, err := c.runGitLab()
	debs, _ := filepath.Glob(c.dir + "/gpudeb-build/*/*/saxpy*_1.0-1*.deb")
	if err != nil || !strings.Contains(output, "2 cells: 2 built") || !strings.Contains(output, "> it's 42") || len(debs) < 2 {
		t.Fatalf("%v; packages %q\n%s", err, debs, output)
	}
	c.run(`grep -q 'tests="2" failures="0" errors="0"' gpudeb-build/junit.xml && grep -q saxpy-twin gpudeb-build/report.html`)
}

func TestGitLabPipelineFailsForAFailedOrMissingCell(t *testing.T) {
	c := newCheckout(t)
	c.run(`printf '\nexecute_before_dh_auto_configure:\n\techo broken on purpose; false\n' >> debian/rules
		mv debian/variants ..
		gpudeb ci gitlab -o debian/salsa-ci.yml --orig "$(dirname "$PWD")"
		mv ../variants debian`)
	output, err := c.runGitLab()
	if err == nil || !strings.Contains(output, "2 cells: 0 built, 1 failed, 1 missing") || !regexp.MustCompile(`FAIL +report`).MatchString(output) {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestActionlintPassesTheWorkflow(t *testing.T) {
	c := newCheckout(t)
	actionlint := c.tool("actionlint")
	c.run(`gpudeb ci github -o .github/workflows/default.yml --suite bookworm --suite trixie --gpu-tag nvidia=gpu
		gpudeb ci github -o .github/workflows/runner.yml --image none --ccache --test
		gpudeb ci github -o .github/workflows/odd.yml --backend sandbox --deb 'a "b".deb' --before 'echo ${{ nothing.here }}'
		gpudeb source --variant base --suite trixie -o ../out
		gpudeb ci github -o .github/workflows/dsc.yml ../out/trixie/base/*.dsc
		` + actionlint)
}

// actionlint cannot know the keys of a matrix that is computed, so this runs the steps that compute it.
func TestGitHubMatrixHasThePlansCellsAndTheKeysThatAreUsed(t *testing.T) {
	needTool(t, "jq", "apt install jq")
	c := newCheckout(t)
	text := c.run("gpudeb ci github --suite bookworm --suite trixie 2>/dev/null")
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	must(t, yaml.Unmarshal([]byte(text), &workflow))
	c.env = append(c.env, "GITHUB_OUTPUT=../output")
	for _, step := range workflow.Jobs["plan"].Steps {
		if step.Name == "Plan" || step.Name == "List the cells" {
			c.run(step.Run)
		}
	}
	var matrix []map[string]string
	must(t, json.Unmarshal([]byte(c.run("sed -n s/^cells=//p ../output")), &matrix))
	planned, err := plan.Read(c.dir + "/gpudeb-build/plan.json")
	must(t, err)
	if len(matrix) != 4 || !slices.EqualFunc(matrix, planned.Cells, func(entry map[string]string, cell *plan.Cell) bool { return entry["id"] == cell.ID }) {
		t.Fatalf("the matrix is not the plan's cells: %v", matrix)
	}
	uses := regexp.MustCompile(`matrix\.([\w.]+)`).FindAllStringSubmatch(text, -1)
	for _, entry := range matrix {
		for _, use := range uses {
			if key, ok := strings.CutPrefix(use[1], "cell."); !ok || entry[key] == "" {
				t.Errorf("the workflow uses %s, which %v lacks", use[0], entry)
			}
		}
		if len(uses) == 0 || !strings.Contains(text, `"`+entry["suite"]+`":"debian:`+entry["suite"]+`"`) {
			t.Errorf("%v has no image", entry)
		}
	}
}

func TestARoutesPipelineBuildsEachStepOnceAndGathersARepository(t *testing.T) {
	c := newCheckout(t)
	maker, err := filepath.Abs(repoRoot + "/testdata/backport/make-package")
	must(t, err)
	c.run(`note() { echo "echo $1 >>$PWD/../built"; }
		` + maker + ` library 1 '' '' "$(note library)" && ` + maker + ` user 1 '' library "$(note user)"
		gpudeb backport user library --dry-run --no-backports --json > route.json
		gpudeb ci gitlab --route route.json -o debian/salsa-ci.yml
		gpudeb ci github --route route.json -o .github/workflows/route.yml
		grep -qF 'needs: [plan, "build library"]' debian/salsa-ci.yml
		grep -qF 'needs: [plan, step-1]' .github/workflows/route.yml
		` + c.tool("actionlint"))
	output, err := c.runGitLab()
	if err != nil || !strings.Contains(output, "2 steps: 2 built") {
		t.Fatalf("%v\n%s", err, output)
	}
	got := c.run("cat ../built; grep -c ^Package: gpudeb-build/apt-repository/dists/*/main/source/Sources")
	if got != "library\nuser\n2\n" {
		t.Errorf("built and published:\n%s", got)
	}
}
