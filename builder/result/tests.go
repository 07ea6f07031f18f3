package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// TestsDir is the directory, beside the record, that holds the tests' logs.
const TestsDir = "tests"

// Verdict is how a test ended.
type Verdict string

// A test that was skipped proves nothing.
const (
	TestPassed  Verdict = "passed"
	TestFailed  Verdict = "failed"
	TestSkipped Verdict = "skipped"
)

// The kinds of test. Each is also a test's name, except that an autopkgtest's is "autopkgtest:NAME".
const (
	Install     = "install"
	Upgrade     = "upgrade"
	Load        = "load"
	Lintian     = "lintian"
	Autopkgtest = "autopkgtest"
	// OnGPU says whether the cell's code ran on a GPU, and gave the right answers.
	OnGPU = "gpu"
)

// Test is the outcome of one test of a cell's packages.
type Test struct {
	Name   string  `json:"name"`
	Status Verdict `json:"status"`
	// GPU is the name of the GPU that the test was given, if any. Target is its kind, such as sm_90.
	GPU    string `json:"gpu"`
	Target string `json:"target,omitempty"`
	Driver string `json:"driver,omitempty"`
	// PTX says that the driver compiled the program's PTX, and used none of its machine code.
	PTX bool `json:"ptx,omitempty"`
	// Superficial says that the test's author calls it too slight to show that the package works.
	Superficial bool `json:"superficial,omitempty"`
	// Note is one line that says why the test was skipped, or else what it covered.
	Note     string       `json:"note"`
	Seconds  float64      `json:"seconds"`
	Log      string       `json:"log"` // from the record's directory
	Findings finding.List `json:"findings"`
	Changes  []Change     `json:"changes,omitempty"` // those of an upgrade
}

// Change is how a binary package differs from its previous version. A new package has no From, and a dropped one no To.
type Change struct {
	Package        string   `json:"package"`
	From           string   `json:"from"`
	To             string   `json:"to"`
	FilesAdded     []string `json:"files_added,omitempty"`
	FilesRemoved   []string `json:"files_removed,omitempty"`
	DependsAdded   []string `json:"depends_added,omitempty"`
	DependsRemoved []string `json:"depends_removed,omitempty"`
}

// Lines says in short what has changed. It is empty if only the version has.
func (c Change) Lines() (lines []string) {
	switch {
	case c.From == "":
		return []string{c.Package + " is new"}
	case c.To == "":
		return []string{c.Package + " is no longer built"}
	}
	add := func(verb string, items []string) {
		if len(items) > 0 {
			lines = append(lines, fmt.Sprintf("%s %s %s", c.Package, verb, plaintext.Few(items)))
		}
	}
	add("now has", c.FilesAdded)
	add("no longer has", c.FilesRemoved)
	add("now depends on", c.DependsAdded)
	add("no longer depends on", c.DependsRemoved)
	return lines
}

// Kind is the test's name up to its colon.
func (t Test) Kind() string {
	kind, _, _ := strings.Cut(t.Name, ":")
	return kind
}

// OK reports whether the test neither failed nor was kept from running by a failure of the tools.
func (t Test) OK() bool { return t.Status != TestFailed && !t.Findings.HasErrors() }

// Title is the test's name, with the GPU that it was given: "autopkgtest:answer on NVIDIA H100, through PTX".
func (t Test) Title() string {
	title := t.Name
	if t.GPU != "" {
		title += " on " + t.GPU
	}
	if t.PTX {
		title += ", through PTX"
	}
	return title
}

// OK reports whether the cell was built, and no test stands against it.
func (r Result) OK() bool {
	return r.Status == Built && lists.All(r.Tests, Test.OK)
}

// TestErrors returns the findings that failed the cell's tests.
func (r Result) TestErrors() finding.List {
	return lists.Gather(r.Tests, func(test Test) finding.List { return test.Findings.Of(finding.Error) })
}

// Record adds the tests of one run. They replace the earlier ones of the same kind on the same GPU.
// The tests of another source package, which are named "autopkgtest:SOURCE/NAME", are a kind of their own.
func (r *Result) Record(tests []Test) {
	slot := func(t Test) string {
		if source, _, foreign := strings.Cut(t.Name, "/"); foreign {
			return source + " " + t.GPU
		}
		return t.Kind() + " " + t.GPU
	}
	renewed := map[string]bool{}
	for _, t := range tests {
		renewed[slot(t)] = true
	}
	kept := lists.Without(r.Tests, func(t Test) bool { return renewed[slot(t)] })
	r.Format, r.Tests = Format, slices.Concat(kept, tests)
}
