package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/source"
)

// adapt gives the job the package as it is rewritten for its suite, with the user's guesses.
func (j *Job) adapt(ctx context.Context, index *archive.Index) error {
	pkg := j.work.Package
	guesses := j.work.options.Guesses.For(pkg.Name, pkg.Tree)
	if !j.wantsAdapting(guesses) {
		return nil
	}
	adapted, warnings, err := pkg.Adapted(ctx, source.AdaptOptions{Suite: j.Target.Suite, Index: index, Guesses: guesses})
	if err != nil {
		return err
	}
	variant, err := adapted.Packaging.Variant(j.Variant)
	if err != nil {
		return finding.Errorf("variant-patched-away", "with the patches of the backport, %v", err)
	}
	j.Package, j.variant, j.Findings = adapted, variant, append(j.Findings, warnings...)
	if guesses != nil {
		j.Profiles = slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.Profiles, guesses.Profiles))))
		j.retarget(index, guesses)
	}
	j.Binaries, j.Adaptations = slices.Clone(variant.Binaries), append(j.Adaptations, adapted.Adaptations...)
	return nil
}

// wantsAdapting is false for a packaging in its own suite, and for a stored cell that was planned as it stands.
func (j *Job) wantsAdapting(guesses *adapt.Guesses) bool {
	if j.frozen != nil {
		return len(j.frozen.Adaptations) > 0
	}
	origin, _ := j.work.Package.Origin()
	isAtHome := j.isOwnSuite() || origin.Codename == j.Suite
	return !isAtHome || j.work.options.BuildNumber > 0 || !guesses.IsEmpty()
}

// retarget gives the variant those of the guessed targets that are for its toolkit.
func (j *Job) retarget(index *archive.Index, guesses *adapt.Guesses) {
	if len(guesses.Targets) == 0 {
		return
	}
	flavour, _ := j.Package.Packaging.Resolve(j.variant, index, j.Profiles)
	toolkit, release := flavour.Toolchain.Compiles()
	targets := lists.Without(guesses.Targets, func(target string) bool {
		return release.IsZero() || target != gpu.AllMajor && gpu.ToolkitOf(target) != toolkit
	})
	if len(targets) == 0 {
		j.Findings = append(j.Findings,
			guesses.NoEffect(adapt.FieldTargets, deb822.Item{}, "%s compiles for none of them", j.ID))
		return
	}
	j.variant.Targets = targets
	j.Package.Adaptations = append(j.Package.Adaptations,
		adapt.Adaptation{Kind: adapt.KindTargets, Message: "Compile for " + strings.Join(targets, ", ")})
}

// useOwnBackports turns on a target's backports if the package's changelog is written for them.
func (w *Work) useOwnBackports(targets []*archive.Target) error {
	own, _ := archive.LookupSuite(w.Package.Changelog.Suite())
	at := slices.IndexFunc(targets, func(t *archive.Target) bool {
		return t.Suite.Codename == own.Codename && t.Suite.Pocket == ""
	})
	if at < 0 || !strings.HasPrefix(own.Pocket, "backports") {
		return nil
	}
	target, err := w.options.Archive.Target(own)
	targets[at] = target
	return err
}
