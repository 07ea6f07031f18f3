package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/terminal"
)

func TestCollect(t *testing.T) {
	base, cuda := built("sid/base", "a", "1-1"), built("sid/cuda", "a-cuda", "1-1")
	changed := func(change func(*result.Result)) result.Result {
		r := cuda
		change(&r)
		return r
	}
	failed := changed(func(r *result.Result) { r.Status = result.Failed })
	otherInputs := changed(func(r *result.Result) { r.InputHash = "other" })
	both, refused := planOf(base, cuda), planOf(base, cuda)
	refused.Cells[1].Buildable = false
	for _, c := range []struct {
		claim   string
		plan    *plan.Plan
		records []result.Result // each in a directory of its own
		want    string
	}{
		{"the plan gives the order", both, []result.Result{cuda, base}, "ok sid/base:built sid/cuda:built"},
		{"a failed cell fails", both, []result.Result{base, failed}, "sid/base:built sid/cuda:failed"},
		{"a cell without a record is missing", both, []result.Result{base}, "sid/base:built sid/cuda:missing"},
		{"other inputs are stale", both, []result.Result{base, otherInputs}, "sid/base:built sid/cuda:stale"},
		{"another version is stale", both, []result.Result{base, changed(func(r *result.Result) { r.Version = "1-2" })}, "sid/base:built sid/cuda:stale"},
		{"another architecture is stale", both, []result.Result{base, changed(func(r *result.Result) { r.Architecture = "arm64" })}, "sid/base:built sid/cuda:stale"},
		{"a stale record does not hide a fitting one", both, []result.Result{base, otherInputs, cuda}, "ok sid/base:built sid/cuda:built"},
		{"a success does not hide a failure", both, []result.Result{base, cuda, failed}, "sid/base:built sid/cuda:built sid/cuda:failed"},
		{"a copy counts once", nil, []result.Result{base, base}, "ok sid/base:built"},
		{"a refused cell needs no record", refused, []result.Result{base}, "sid/base:built sid/cuda:unbuildable"},
		{"an unplanned cell is left out", planOf(base), []result.Result{base, failed}, "ok sid/base:built not-planned"},
		{"an unknown status is no success", nil, []result.Result{changed(func(r *result.Result) { r.Status = "later" })}, "sid/cuda:later"},
		{"nothing is no success", nil, nil, "no-results"},
	} {
		t.Run(c.claim, func(t *testing.T) {
			out := t.TempDir()
			for i, r := range c.records {
				store(t, fmt.Sprintf("%s/job %d/out", out, i), r)
			}
			merged, err := Collect([]string{out}, c.plan)
			must(t, err)
			if got := outline(merged); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func outline(r Report) string {
	var words []string
	if r.OK {
		words = append(words, "ok")
	}
	for _, cell := range r.Cells {
		words = append(words, cell.ID+":"+string(cell.Status))
	}
	for _, f := range r.Findings {
		words = append(words, f.Tag)
	}
	return strings.Join(words, " ")
}

func TestADamagedRecordFailsTheReportButNotTheOthers(t *testing.T) {
	out := store(t, t.TempDir(), built("sid/base", "a", "1"), built("sid/cuda", "a-cuda", "1"))
	must(t, os.Truncate(out+"/sid/cuda/result.json", 40))
	merged, err := Collect([]string{out}, nil)
	must(t, err)
	junit, err := merged.JUnit()
	must(t, err)
	if got := outline(merged); got != "sid/base:built unreadable-result" || !strings.Contains(string(junit), `errors="1"`) {
		t.Errorf("got %q and\n%s", got, junit)
	}
}

func TestJUnitCountsCellsAndKeepsText(t *testing.T) {
	text, err := sample(t, t.TempDir()).JUnit()
	must(t, err)
	var read struct {
		Suite junitSuite `xml:"testsuite"`
	}
	must(t, xml.Unmarshal(text, &read))
	if s := read.Suite; s.Tests != 8 || len(s.Cases) != 8 || s.Failures != 1 || s.Errors != 1 ||
		s.Cases[2].Failure.Message != "debian/rules binary failed" || !strings.Contains(s.Cases[2].Failure.Text, terminal.Line(hostile)) {
		t.Errorf("wrong counts or text:\n%s", text)
	}
}

func TestMarkdownKeepsText(t *testing.T) {
	r := built("sid/a", "a|`b`\n<i>", "1")
	r.Findings = finding.List{finding.Warnf("w", "x\n```\n@all")}
	want := "## gpudeb: passed\n\n`1 cell: 1 built`\n\n| Cell | Source | Version | Result | Time |\n|---|---|---|---|---|\n" +
		"| `sid/a` | `` a\\|`b` <i> `` | `1` | `built, 1 warning` | `7.2s` |\n\n" +
		"### `sid/a`\n\n````text\nwarning: x [w]\n  ```\n  @all\n````\n"
	if got := string(New([]result.Result{r}).Markdown()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestALogCannotSteerTheTerminal(t *testing.T) {
	if text := string(sample(t, t.TempDir()).Text()); strings.Contains(text, "\x1b") || !strings.Contains(text, "[2J") {
		t.Errorf("%q", text)
	}
}

// nvcc links in an empty module for its default target, so Code alone would promise too much.
func TestTheChartFollowsTheRecordedVerdicts(t *testing.T) {
	r := withCode(built("sid/cuda", "a", "1"), gpu.Toolchain{Toolkit: gpu.CUDA, CUDA: gpu.Release{Major: 12, Minor: 4}}, "sm_80", "")
	r.DeviceCode[0].Code = []string{"sm_50", "sm_80"}
	c := New([]result.Result{r}).charts()[0]
	for name, want := range map[string]gpu.Fit{"sm_50": gpu.NoFit, "sm_86": gpu.Native, "sm_90": gpu.NoFit} {
		if got := c.Rows[0].Fits[slices.Index(c.GPUs, name)]; got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestEveryKnownGPUHasAGeneration(t *testing.T) {
	for _, name := range slices.Concat(gpu.GPUs(gpu.CUDA), gpu.GPUs(gpu.HIP)) {
		if generationOf(name) == "" {
			t.Errorf("%s has none", name)
		}
	}
}

// A record comes from another machine, so any that can be read must be shown in every form.
func FuzzForms(f *testing.F) {
	r := withCode(built("sid/cuda", "a", "1"), gpu.Toolchain{Toolkit: gpu.CUDA, CUDA: gpu.Release{Major: 12, Minor: 4}}, "sm_80 gfx90a:xnack-", "sm_90")
	r.Findings, r.Excerpt, r.DeviceCode[0].Runs = finding.List{finding.Warnf("w", "%s", hostile)}, []string{hostile}, map[string]gpu.Fit{"sm_80": gpu.Native, "gfx90a": gpu.Native}
	seed, _ := json.Marshal(r)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var r result.Result
		if json.Unmarshal(data, &r) != nil {
			return
		}
		merged := New([]result.Result{r})
		page, err := merged.HTML(".")
		must(t, err)
		junit, err := merged.JUnit()
		must(t, err)
		must(t, xml.Unmarshal(junit, new(struct{})))
		if bytes.Contains(page, []byte("<script")) || bytes.ContainsRune(slices.Concat(merged.Text(), merged.Markdown()), '\x1b') {
			t.Error("text did not stay text")
		}
	})
}
