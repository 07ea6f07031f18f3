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
func (p planner) number(ctx context.Context, c *Cell) error {
	sources, err := c.Target.Sources(ctx)
	if err != nil {
		return err
	}
	published := sources.Lookup(c.Source)
	known := append(recordsOf(published), p.recordsInOut(c)...)
	if c.Version == "" {
		scheme := p.scheme(c, known)
		if c.Version, err = scheme.Version(cmp.Or(p.Counter, counter(scheme, known, c.InputHash))); err != nil {
			return err
		}
		if p.Counter != 0 && !scheme.Counted() {
			c.Findings = append(c.Findings, finding.Infof("counter-unused", "the version %s has no counter to set", c.Version))
		}
	}
	c.Findings = append(c.Findings, compareWithKnown(c, known)...)

	c.Spec.Version, c.Spec.Distribution = c.Version, p.distribution(c.Target.Suite)
	inArchive := slices.DeleteFunc(published, func(s archive.Source) bool { return s.Local })
	if len(inArchive) > 0 && relation.CompareVersions(inArchive[0].Version, c.Version) < 0 {
		c.Spec.Since = inArchive[0].Version
	}
	origs, err := p.pkg.OrigFiles(ctx, c.Source)
	for _, orig := range origs {
		switch held := findFile(inArchive, orig.Name); {
		case held == nil:
			c.Spec.WithOrig = true
		case held.SHA256 != orig.SHA256:
			c.Spec.WithOrig = true
			c.Findings = append(c.Findings, finding.Warnf("orig-differs", "%s has another file named %s, and would refuse an upload", c.Suite, orig.Name).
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

func (p planner) distribution(suite archive.Suite) string {
	switch {
	case !p.Official || suite.Codename == "experimental":
		return suite.Codename
	case suite.Codename == "sid":
		return "unstable"
	}
	return suite.Codename + "-backports"
}

func (p planner) scheme(c *Cell, known []record) changelog.Scheme {
	suite := c.Target.Suite
	own, err := archive.LookupSuite(p.pkg.Changelog.Suite())
	scheme := changelog.Scheme{
		Base: p.pkg.Version, SuiteNumber: suite.Number, Label: c.Toolchain.Label(), Official: p.Official,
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
		return !r.inOut && (!r.local || !scheme.SameSuite || !sameInputs(known, r.version, c.InputHash))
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
func compareWithKnown(c *Cell, known []record) finding.List {
	for _, r := range known {
		switch order := relation.CompareVersions(c.Version, r.version); {
		case r.inOut:
		case order < 0:
			return finding.List{finding.Warnf("version-below-target",
				"%s is below the version in %s, %s, so apt will not upgrade to it", c.Version, r.place, r.version)}
		case order == 0 && !sameInputs(known, r.version, c.InputHash):
			return finding.List{finding.Warnf("version-taken",
				"%s already holds another package with the version %s", r.place, r.version)}
		}
	}
	return nil
}

// compareWithNext warns if the cell's packages would survive an upgrade to the next suite.
func (p planner) compareWithNext(ctx context.Context, c *Cell, cells []*Cell) error {
	sources, err := c.Target.NextSources(ctx)
	if err != nil {
		return err
	}
	var versions []string
	for _, s := range sources.Lookup(c.Source) {
		versions = append(versions, s.Version)
	}
	for _, other := range cells {
		if other.Suite == c.Target.Suite.Next && other.Source == c.Source && other.Version != "" {
			versions = append(versions, other.Version)
		}
	}
	if len(versions) == 0 || c.Version == "" {
		return nil
	}
	if next := slices.MaxFunc(versions, relation.CompareVersions); relation.CompareVersions(c.Version, next) > 0 {
		c.Findings = append(c.Findings, finding.Warnf("version-outranks-next-suite",
			"%s is above the version in %s, %s, so an upgrade to %[2]s will keep this build", c.Version, c.Target.Suite.Next, next).
			Remedyf("plan a cell for %s too: --suite %s --suite %[1]s", c.Target.Suite.Next, c.Suite))
	}
	return nil
}
