package chain

import (
	"context"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/route"
	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// maxRoutes bounds how many routes one run builds in search of guesses that work.
const maxRoutes = 20

// try builds the route, and then another for as long as a failure shows a better one: a step may ask for a newer
// dependency, or fail under the guesses of Options.Try. Those are then taken back and the next ones are tried.
// The guesses under which a step was built go into the user's file at once.
func (b *backport) try(ctx context.Context, kept *adapt.File) (*Outcome, error) {
	allKept, notes := []route.Guess{}, finding.List{}
	tried := map[string]bool{} // the sources that have failed under some guesses
	for routes := 1; ; routes++ {
		a, err := b.guess(ctx, kept)
		if err == nil {
			err = b.build(ctx, a)
		}
		if err != nil || b.DryRun {
			return a.Outcome, err
		}
		again := false
		var good []route.Guess
		for _, step := range a.Steps {
			made, key := a.guessesFor(step.Source), a.key(step.Source)
			failed := step.Status == result.Failed || step.Status == result.Unbuildable
			switch {
			case step.Status == result.Built:
				good = append(good, made...)
			case failed && b.failed[key] == nil:
				learnt, err := b.learn(ctx, a, step)
				if err != nil {
					return nil, err
				}
				if learnt {
					again = true
					continue
				}
				b.failed[key], tried[step.Source], again = step, len(made) > 0, again || len(made) > 0
				if len(made) > 0 {
					b.Plan.Progress.Stepf("taking back the guesses for %s", step.Source)
					notes = append(notes, finding.Infof("guess-failed", "%s does not build with %s\n%v",
						step.Source, describe(made), step.Findings.Err()))
				}
			case step.Blocked && tried[step.Source] && len(made) > 0: // what is left of its guesses leads nowhere
				b.failed[key], again = step, true
			}
		}
		kept, err = b.keep(kept, good)
		if err != nil {
			return nil, err
		}
		allKept = append(allKept, good...)
		if !again || routes == maxRoutes {
			a.Guesses, a.Findings = allKept, append(a.Findings, notes...)
			return a.Outcome, b.store(a.Outcome)
		}
	}
}

// guess adds guesses, cheapest first, until the route offers no more that are worth trying.
func (b *backport) guess(ctx context.Context, guesses *adapt.File) (attempt, error) {
	made := []route.Guess{}
	for {
		a, err := b.find(ctx, guesses)
		if err != nil || !b.Try {
			return a, err
		}
		a.Guesses = made
		at := slices.IndexFunc(a.offered, func(g route.Guess) bool {
			own := a.guessesFor(g.Source)
			isMade := slices.ContainsFunc(own, func(m route.Guess) bool { return m.Field == g.Field && m.Value == g.Value })
			// A feature is dropped only where there is no other way.
			return !isMade && (g.Unblocks || g.Field != route.Drop) &&
				b.failed[keyOf(g.Source, slices.Concat(own, g.Together()))] == nil
		})
		if at < 0 {
			// A later guess can take the source of an earlier one off the route.
			a.Guesses = slices.DeleteFunc(made, func(g route.Guess) bool { return a.Step(g.Source) == nil })
			return a, nil
		}
		next := a.offered[at].Together()
		b.Plan.Progress.Stepf("guessing for %s: %s", next[0].Source, describe(next))
		made = append(made, next...)
		guesses, err = with(guesses, next)
		if err != nil {
			return a, err
		}
	}
}

func with(file *adapt.File, guesses []route.Guess) (_ *adapt.File, err error) {
	for _, g := range guesses {
		file, err = file.With(g.Package, g.Field, g.Value)
		if err != nil {
			return nil, err
		}
	}
	return file, nil
}

// keep adds guesses that have proved right to the user's file.
func (b *backport) keep(file *adapt.File, good []route.Guess) (_ *adapt.File, err error) {
	if len(good) == 0 {
		return file, nil
	}
	file, err = with(file, good)
	if err != nil {
		return nil, err
	}
	return file, writeFile(b.File, file.Bytes())
}

func (o *Outcome) guessesFor(source string) []route.Guess {
	return lists.Filter(o.Guesses, func(g route.Guess) bool { return g.Source == source })
}

// key names the attempt to build a source under the outcome's guesses.
func (o *Outcome) key(source string) string { return keyOf(source, o.guessesFor(source)) }

func keyOf(source string, guesses []route.Guess) string { return source + " " + describe(guesses) }

func describe(guesses []route.Guess) string {
	lines := lists.Map(guesses, route.Guess.Quoted)
	slices.Sort(lines)
	return strings.Join(lines, " and ")
}
