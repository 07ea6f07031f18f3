package chain

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/builder/internal/stored"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/route"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

const (
	// FileName is the name, in OUT, of the last run's Outcome.
	FileName = "route.json"
	// Format is the version of the JSON form that this release writes.
	Format = 1
)

// Planned is the status of a step that has not had its turn, as in a dry run.
const Planned result.Status = "planned"

// Outcome is a route, and how far each of its steps has come. Its JSON form is a stored format: see [Read].
type Outcome struct {
	Format int `json:"format"`
	// OK says that every step was built, or in a dry run that a route exists.
	OK bool `json:"ok"`
	Request
	// Steps has each step after all that it needs.
	Steps []*Step `json:"steps"`
	// Guesses are those that Options.Try made and kept.
	Guesses []route.Guess `json:"guesses"`
	// Requirements are those that builds into the same OUT have shown, and that Request's file does not have.
	Requirements []Requirement `json:"requirements"`
	Findings     finding.List  `json:"findings"`
}

// Request is what a route was asked for, so that a pipeline can ask for it again.
type Request struct {
	// Packages is empty if they are those of File.
	Packages []string `json:"packages"`
	File     string   `json:"file"`
	Targets  []string `json:"targets"`
	Suite    string   `json:"suite"`
	// Backports says that the suite's backports supply what it lacks.
	Backports    bool     `json:"backports"`
	Architecture string   `json:"architecture"`
	Variants     []string `json:"variants"`
	Profiles     []string `json:"profiles"`
	Official     bool     `json:"official"`
}

// Step is one build of a route.
type Step struct {
	route.Step
	// Directory holds the step's results. It starts from OUT.
	Directory string        `json:"directory"`
	Status    result.Status `json:"status"`
	// Reused says that an earlier run's build was kept.
	Reused   bool         `json:"reused"`
	Findings finding.List `json:"findings"`
	// Result is nil until the step's cell has been planned.
	Result *result.Result `json:"-"`

	asked []Requirement // by the error of its build
}

// Read reads an Outcome's JSON form.
func Read(path string) (*Outcome, error) {
	var o Outcome
	if err := stored.Read(path, "a route", Format, &o); err != nil {
		return nil, err
	}
	if o.Steps == nil {
		return nil, fmt.Errorf("%s: not a route\n  to make one: gpudeb backport --dry-run --json > route.json", path)
	}
	earlier := map[string]bool{}
	for i, step := range o.Steps {
		if step == nil || !plaintext.IsName(step.Source) || !filepath.IsLocal(step.Directory) ||
			strings.ContainsAny(step.Directory, "$*") {
			return nil, fmt.Errorf("%s: step %d lacks a valid source or directory", path, i+1)
		}
		if slices.ContainsFunc(step.Needs, func(source string) bool { return !earlier[source] }) {
			return nil, fmt.Errorf("%s: %s needs a step that does not come before it", path, step.Source)
		}
		earlier[step.Source] = true
	}
	return &o, nil
}

func (o *Outcome) write(dir string) error {
	text, err := json.MarshalIndent(o, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, FileName), append(text, '\n'))
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path)))
}

// Step returns the step that builds a source package, or nil.
func (o *Outcome) Step(source string) *Step {
	at := slices.IndexFunc(o.Steps, func(step *Step) bool { return step.Source == source })
	if at < 0 {
		return nil
	}
	return o.Steps[at]
}

// Before returns, in order, the steps that one needs, directly or not.
func (o *Outcome) Before(step *Step) []*Step {
	needed := slices.Clone(step.Needs)
	var before []*Step
	for _, other := range slices.Backward(o.Steps) {
		if slices.Contains(needed, other.Source) {
			before, needed = append(before, other), append(needed, other.Needs...)
		}
	}
	slices.Reverse(before)
	return before
}
