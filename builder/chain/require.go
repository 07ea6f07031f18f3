package chain

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/builder/route"
	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/finding"
)

// Requirement is a build dependency that a failed build asked for, and that its packaging does not declare.
type Requirement struct {
	Source   string `json:"source"`
	Package  string `json:"package"`
	Relation string `json:"relation"`
}

// Advice says how to make the requirement a part of the request.
func (r Requirement) Advice() string {
	return route.Guess{Package: r.Package, Field: adapt.FieldRequire, Value: r.Relation}.Advice()
}

// requiredEarlier returns what the runs into the same OUT have learnt.
func (b *backport) requiredEarlier() []Requirement {
	if b.Plan.Out == "" {
		return nil
	}
	earlier, err := Read(filepath.Join(b.Plan.Out, FileName))
	if err != nil || earlier.Suite != b.request.Suite { // then a build fails once more, and it is learnt again
		return nil
	}
	return earlier.Requirements
}

// require adds the requirements to the guesses, and also returns those that the guesses lacked.
func require(guesses *adapt.File, all []Requirement) (_ *adapt.File, added []Requirement, err error) {
	added = []Requirement{}
	for _, r := range all {
		before := guesses
		guesses, err = guesses.With(r.Package, adapt.FieldRequire, r.Relation)
		if err != nil {
			return nil, nil, err
		}
		if !bytes.Equal(guesses.Bytes(), before.Bytes()) {
			added = append(added, r)
		}
	}
	return guesses, added, nil
}

// learn takes up what a failed step asked for, and reports whether it did. It does not where the step was given an
// older dependency on purpose, where no route meets the need, or in a pipeline, whose jobs must agree on the route.
func (b *backport) learn(ctx context.Context, a attempt, step *Step) (bool, error) {
	isOlderOnPurpose := slices.ContainsFunc(step.Adaptations, func(edit adapt.Adaptation) bool {
		return edit.Kind == adapt.KindRelax || edit.Kind == adapt.KindReplace
	})
	if len(step.asked) == 0 || isOlderOnPurpose || b.Step != "" {
		return false, nil
	}
	guesses, added, err := require(a.guesses, step.asked)
	if err != nil || len(added) == 0 {
		return false, err
	}
	next, err := b.find(ctx, guesses)
	if err != nil || next.Step(step.Source) == nil || next.Step(step.Source).Blocked {
		return false, err
	}
	for _, r := range added {
		b.Plan.Progress.Stepf("the build of %s asks for %s, so that joins its build dependencies", r.Source, r.Relation)
	}
	b.required = append(b.required, added...)
	return true, nil
}

// tooOld is the advice on a requirement that was not taken up.
func (r Requirement) tooOld() finding.Finding {
	return finding.Infof("dependency-too-old", "the error asks for %s", r.Relation).
		Remedyf("to backport that first, %s", r.Advice())
}
