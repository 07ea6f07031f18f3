package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// number gives the cell its version, and what its changelog entry and .changes file depend on.
func (j *Job) number(ctx context.Context) error {
	if j.Draft {
		j.Version = changelog.Scheme{Base: j.Package.Version, Label: j.Toolchain.Label()}.Draft()
		j.Distribution = changelog.Unreleased
		j.Spec.Version, j.Spec.Distribution = j.Version, j.Distribution
		return nil
	}
	sources, err := j.Target.Sources(ctx)
	if err != nil {
		return err
	}
	published := sources.Lookup(j.Source)
	j.known, err = j.records(ctx)
	if err != nil {
		return err
	}
	if j.Version == "" {
		scheme := j.scheme()
		j.Version, err = scheme.Version(j.counter(scheme))
		if err != nil {
			return err
		}
		if j.work.options.Counter != 0 && !scheme.Counted() {
			j.Findings = append(j.Findings, finding.Infof("counter-unused", "the version %s has no counter", j.Version))
		}
	}
	j.Findings = append(j.Findings, j.compareWithKnown()...)
	j.Distribution = j.distribution()
	j.Spec.Version, j.Spec.Distribution = j.Version, j.Distribution

	isLocal := func(s archive.Source) bool { return s.Suite == archive.InRepo }
	inArchive := lists.Without(published, isLocal)
	if len(inArchive) > 0 && relation.CompareVersions(inArchive[0].Version, j.Version) < 0 {
		j.Spec.Since = inArchive[0].Version
	}
	origs, err := j.Package.OrigFiles(ctx, j.Source)
	for _, orig := range origs {
		j.Spec.WithOrig = j.Spec.WithOrig || findFile(inArchive, orig.Name) == nil
		if held := findFile(published, orig.Name); held != nil && held.SHA256 != orig.SHA256 {
			j.Findings = append(j.Findings, finding.Errorf("orig-differs",
				"another file named %s is published for %s already", orig.Name, j.Suite).
				Remedyf("use the published file, which origtargz fetches, or give yours a new upstream version"))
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

// aimsAtPocket reports whether the upload is for the backports that supply its build dependencies. On Ubuntu only an
// official one is, since a PPA takes no pocket.
func (j *Job) aimsAtPocket() bool {
	if j.Spec.AsFirstPlanned { // its inputs were hashed without the pocket
		return false
	}
	return strings.HasPrefix(j.Pocket, "backports") && (j.work.Official || j.Target.Suite.Vendor == archive.Debian)
}

// distribution is where the cell's .changes files send it.
func (j *Job) distribution() string {
	written := j.Package.Changelog.Top().Distribution
	switch {
	case strings.EqualFold(written, changelog.Unreleased), j.Version == j.Package.Version && j.isOwnSuite():
		return written
	case j.aimsAtPocket():
		return j.SuiteName()
	case !j.work.Official || j.Suite == "experimental":
		return j.Suite
	case j.Suite == "sid":
		return "unstable"
	}
	return j.Suite + "-backports"
}

// isOwnSuite reports whether the changelog names the cell's suite.
func (j *Job) isOwnSuite() bool {
	own, err := archive.LookupSuite(j.Package.Changelog.Suite())
	return err == nil && own.Codename == j.Suite
}

func (j *Job) scheme() changelog.Scheme {
	suite, known := j.Target.Suite, j.known
	scheme := changelog.Scheme{
		Base: j.Package.Version, SuiteNumber: suite.Number, Label: j.Toolchain.Label(), Official: j.work.Official,
		Ubuntu: suite.Vendor == archive.Ubuntu, Unstable: suite.Codename == "sid" || suite.Codename == "experimental",
		SameSuite: j.isOwnSuite() && j.work.options.BuildNumber == 0 && len(j.Adaptations) == 0,
	}
	scheme.Base = scheme.Stem()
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
			if r.inputHash != inputHash {
				return false
			}
			same = true
		}
	}
	return same
}

// counter is the highest one so far if that was for the same inputs, and otherwise one more.
// Going back to earlier inputs raises it too, or apt would not install the result.
func (j *Job) counter(scheme changelog.Scheme) int {
	given, buildNumber := j.work.options.Counter, j.work.options.BuildNumber
	next, inArchive := 1, 0
	for _, r := range j.known {
		n, counted := scheme.Counter(r.version)
		if !r.inOut && !r.local {
			inArchive = max(inArchive, n)
		}
		if counted && !r.unused && !sameInputs(j.known, r.version, j.InputHash) {
			n++
		}
		next = max(next, n)
	}
	if buildNumber > 0 { // neither term ever falls, so no two numbers get one sum
		return max(given-1, inArchive) + buildNumber
	}
	return cmp.Or(given, next)
}

// compareWithKnown refuses a version that is taken, and warns if apt would not install the cell's packages.
func (j *Job) compareWithKnown() finding.List {
	remedy := "add a changelog entry with a new version"
	counted := j.Version != j.Package.Version
	if counted {
		remedy = "give a higher --counter, or plan again without one"
	}
	var below finding.List
	for _, r := range j.known {
		order := relation.CompareVersions(j.Version, r.version)
		switch {
		case r.unused, r.inOut && !counted: // a build of the changelog's own version replaces the one before
		case order == 0 && r.inputHash != j.InputHash:
			taken := finding.Errorf("version-taken", "%s already holds another package with the version %s",
				r.place, r.version)
			if r.local {
				taken.Message = r.version + ": this version is published already, from other source"
			}
			return finding.List{taken.Remedyf("%s", remedy)}
		case order < 0 && below == nil && !r.inOut && !r.withdrawn:
			below = finding.List{finding.Warnf("version-below-target",
				"%s is below the version in %s, %s, so apt will not upgrade to it", j.Version, r.place, r.version)}
		}
	}
	return below
}

// compareWithNext warns if the cell's packages would survive an upgrade to the next suite.
func (j *Job) compareWithNext(ctx context.Context) error {
	sources, err := j.Target.NextSources(ctx)
	if err != nil {
		return err
	}
	versions := lists.Map(sources.Lookup(j.Source), func(s archive.Source) string { return s.Version })
	for _, other := range j.work.Cells {
		if other.Suite == j.Target.Suite.Next && other.Source == j.Source && other.Version != "" {
			versions = append(versions, other.Version)
		}
	}
	if len(versions) == 0 || j.Version == "" || j.Draft {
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
