package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
)

// number gives the cell its version, and what its changelog entry and .changes file depend on.
func (j *Job) number(ctx context.Context) error {
	sources, err := j.Target.Sources(ctx)
	if err != nil {
		return err
	}
	published := sources.Lookup(j.Source)
	known := append(recordsOf(published), j.recordsInOut()...)
	if j.Version == "" {
		scheme := j.scheme(known)
		if j.Version, err = scheme.Version(cmp.Or(j.work.options.Counter, counter(scheme, known, j.InputHash))); err != nil {
			return err
		}
		if j.work.options.Counter != 0 && !scheme.Counted() {
			j.Findings = append(j.Findings, finding.Infof("counter-unused",
				"the version %s has no counter to set", j.Version))
		}
	}
	j.Findings = append(j.Findings, j.compareWithKnown(known)...)

	j.Spec.Version, j.Spec.Distribution = j.Version, j.distribution()
	inArchive := slices.DeleteFunc(published, func(s archive.Source) bool { return s.Local })
	if len(inArchive) > 0 && relation.CompareVersions(inArchive[0].Version, j.Version) < 0 {
		j.Spec.Since = inArchive[0].Version
	}
	origs, err := j.Package.OrigFiles(ctx, j.Source)
	for _, orig := range origs {
		switch held := findFile(inArchive, orig.Name); {
		case held == nil:
			j.Spec.WithOrig = true
		case held.SHA256 != orig.SHA256:
			j.Spec.WithOrig = true
			j.Findings = append(j.Findings, finding.Warnf("orig-differs",
				"%s has another file named %s, and would refuse an upload", j.Suite, orig.Name).
				Remedyf("fetch the archive's file with origtargz, or use a new upstream version"))
		}
	}
	return err
}

func findFile(sources []archive.Source, name string) *archive.File {
	for _, s := range sources {
		if at := slices.IndexFunc(s.Files, func(f archive.File) bool { return f.Name == name }); at >= 0 {
			return &s.Files[at]
		}
	}
	return nil
}

func (j *Job) distribution() string {
	suite := j.Target.Suite
	switch {
	case !j.work.Official || suite.Codename == "experimental":
		return suite.Codename
	case suite.Codename == "sid":
		return "unstable"
	}
	return suite.Codename + "-backports"
}

func (j *Job) scheme(known []record) changelog.Scheme {
	suite := j.Target.Suite
	own, err := archive.LookupSuite(j.Package.Changelog.Suite())
	scheme := changelog.Scheme{
		Base: j.Package.Version, SuiteNumber: suite.Number, Label: j.Toolchain.Label(), Official: j.work.Official,
		Ubuntu: suite.Vendor == archive.Ubuntu, Unstable: suite.Codename == "sid" || suite.Codename == "experimental",
		SameSuite: err == nil && own.Codename == suite.Codename,
	}
	above := scheme
	above.Held = true
	scheme.Held = slices.ContainsFunc(known, func(r record) bool {
		if r.version != scheme.Base {
			_, outranksBase := above.Counter(r.version)
			return outranksBase && !r.inOut
		}
		// The user's own repository does not stand in the way of the very package that it holds.
		return !r.inOut && (!r.local || !scheme.SameSuite || !sameInputs(known, r.version, j.InputHash))
	})
	return scheme
}

// sameInputs reports whether a version is known to be made from the given inputs, and from no others.
func sameInputs(known []record, version, inputHash string) (same bool) {
	for _, r := range known {
		if r.version == version && !r.unused {
			if same = r.inputHash == inputHash; !same {
				break
			}
		}
	}
	return same
}

// counter is the highest one so far if that was for the same inputs, and otherwise one more.
// Going back to earlier inputs raises it too, or apt would not install the result.
func counter(scheme changelog.Scheme, known []record, inputHash string) int {
	next := 1
	for _, r := range known {
		n, counted := scheme.Counter(r.version)
		if counted && !r.unused && !sameInputs(known, r.version, inputHash) {
			n++
		}
		next = max(next, n)
	}
	return next
}

// compareWithKnown warns if apt would not install the cell's packages, or if their version is taken.
func (j *Job) compareWithKnown(known []record) finding.List {
	for _, r := range known {
		switch order := relation.CompareVersions(j.Version, r.version); {
		case r.inOut:
		case order < 0:
			return finding.List{finding.Warnf("version-below-target",
				"%s is below the version in %s, %s, so apt will not upgrade to it", j.Version, r.place, r.version)}
		case order == 0 && !sameInputs(known, r.version, j.InputHash):
			return finding.List{finding.Warnf("version-taken",
				"%s already holds another package with the version %s", r.place, r.version)}
		}
	}
	return nil
}

// compareWithNext warns if the cell's packages would survive an upgrade to the next suite.
func (j *Job) compareWithNext(ctx context.Context) error {
	sources, err := j.Target.NextSources(ctx)
	if err != nil {
		return err
	}
	var versions []string
	for _, s := range sources.Lookup(j.Source) {
		versions = append(versions, s.Version)
	}
	for _, other := range j.work.Cells {
		if other.Suite == j.Target.Suite.Next && other.Source == j.Source && other.Version != "" {
			versions = append(versions, other.Version)
		}
	}
	if len(versions) == 0 || j.Version == "" {
		return nil
	}
	if next := slices.MaxFunc(versions, relation.CompareVersions); relation.CompareVersions(j.Version, next) > 0 {
		j.Findings = append(j.Findings, finding.Warnf("version-outranks-next-suite",
			"%s is above the version in %s, %s, so an upgrade to %[2]s will keep this build",
			j.Version, j.Target.Suite.Next, next).
			Remedyf("plan a cell for %s too: --suite %s --suite %[1]s", j.Target.Suite.Next, j.Suite))
	}
	return nil
}
