package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/route"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/source"
	"mvdan.cc/sh/v3/syntax"
)

// withBackports returns a suite with its backports, if it has any and is no other pocket.
func withBackports(suite archive.Suite) archive.Suite {
	if suite.Released && suite.Pocket == "" {
		suite.Pocket = "backports"
	}
	return suite
}

// remedy says where a missing build dependency can be had.
func (j *Job) remedy(ctx context.Context, problem archive.Problem) string {
	if p := j.inBackports(ctx, problem.Wanted); p != nil {
		return fmt.Sprintf("%s has %s; to use it, add --backports", p.Suite, p)
	}
	lacking := ""
	if j.Target.Suite.Released {
		lacking = j.Suite + "-backports does not have it; "
	}
	for later, index := range j.Target.Later(ctx) {
		for _, p := range index.Fitting(problem.Missing) {
			if p.Suite == later.Suite.Codename {
				return fmt.Sprintf("%s%s does, from the source package %s %s", lacking, p.Suite, p.Source, p.SourceVersion)
			}
		}
	}
	return "no later suite has it either; check its spelling, " +
		"or add a repository that has it with --extra-repository, or the package with --extra-package"
}

// inBackports returns the package by which the suite's backports would meet a dependency, or nil.
func (j *Job) inBackports(ctx context.Context, wanted relation.Alternatives) *archive.Package {
	wider, err := j.work.options.Archive.Target(withBackports(j.Target.Suite))
	if err != nil {
		return nil
	}
	index, err := wider.Index(ctx)
	if err != nil {
		return nil
	}
	chosen, _ := index.Check(ctx, relation.List{wanted}, nil)
	for _, p := range chosen {
		if p.Suite == wider.Suite.String() && wider.Suite != j.Target.Suite {
			return p
		}
	}
	return nil
}

// advise tells of the route that gpudeb backport would take for the package. It is the same for all cells of a target.
// If the search fails, the cell's own findings stand without advice.
func (j *Job) advise(ctx context.Context) finding.List {
	advice, _ := j.work.advice.Get(j.Suite, func() (finding.List, error) {
		options := j.work.options
		options.Out = ""
		r := &router{options: options, asked: j.typed()[:1]}
		_, _ = r.loaded.Get(r.asked[0], func() (*source.Package, error) { return j.Package, nil })
		found, err := r.find(ctx, withBackports(j.Target.Suite), nil)
		if err != nil {
			return nil, err
		}
		return j.describe(found), nil
	})
	return advice
}

// describe sums a route up. It says nothing of one that adds nothing to what the cell's own findings say.
func (j *Job) describe(found *route.Route) finding.List {
	const tag = "backport-first"
	var first []string
	for _, step := range found.Steps {
		if !step.Requested {
			first = append(first, step.Source)
		}
	}
	for _, f := range found.Findings {
		if f.Severity == finding.Error && (len(first) > 0 || f.Tag == finding.TagNeedsDecision) {
			return finding.List{finding.Infof(tag, "gpudeb backport cannot supply all that is missing: %s", f.Message).
				Remedyf("to see what you can do: %s --dry-run", j.backportCommand())}
		}
	}
	if len(first) == 0 {
		return nil
	}
	return finding.List{finding.Infof(tag, "backport first, in this order: %s", strings.Join(first, ", ")).
		Remedyf("%s", j.backportCommand())}
}

// typed returns a copy of Options.Typed, which begins with the package.
func (j *Job) typed() []string {
	if len(j.work.options.Typed) == 0 {
		return []string{cmp.Or(j.Package.Tree, j.Package.Name)}
	}
	return slices.Clone(j.work.options.Typed)
}

// backportCommand is the command that builds the job's package with all that it needs, ready to be pasted.
func (j *Job) backportCommand() string {
	options := j.work.options
	words := append(j.typed(), "--suite", j.Suite, "--repo", cmp.Or(options.Repo, "repo"))
	for _, variant := range options.Variants {
		words = append(words, "--variant", variant)
	}
	for _, profile := range options.Profiles {
		words = append(words, "--profile", profile)
	}
	if options.Official {
		words = append(words, "--official")
	}
	for i, word := range words {
		words[i], _ = syntax.Quote(word, syntax.LangBash)
	}
	return "gpudeb backport " + strings.Join(words, " ")
}
