package trial

import (
	"context"
	"maps"
	"slices"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// origin is a place that users have the previous version from.
type origin struct {
	name string
	has  func(*archive.Package) bool
}

func origins() []origin {
	return []origin{
		{"the suite", func(p *archive.Package) bool { return p.Suite != archive.InRepo }},
		{"the local repository", func(p *archive.Package) bool { return p.Suite == archive.InRepo }},
	}
}

// previous returns the origin's earlier versions of the cell's packages, and those that its source no longer builds.
func (r *run) previous(ctx context.Context, from origin) (packages []*archive.Package, err error) {
	index, err := r.Workspace.Target.Index(ctx)
	if err != nil {
		return nil, err
	}
	sources, err := r.Workspace.Target.Sources(ctx)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, d := range r.debs {
		names[d.Name] = true
	}
	for _, source := range sources.Lookup(r.built.Source) {
		for _, name := range source.Binaries {
			names[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		versions := index.Lookup(name)
		at := slices.IndexFunc(versions, func(p *archive.Package) bool {
			if own := r.debs.named(name); own != nil {
				return from.has(p) && relation.CompareVersions(p.Version, own.Version) < 0
			}
			isOlder := relation.CompareVersions(p.SourceVersion, r.built.Version) < 0
			return from.has(p) && p.Source == r.built.Source && isOlder
		})
		if at >= 0 {
			packages = append(packages, versions[at])
		}
	}
	return packages, nil
}

// noPrevious is why a bed is needless where there is nothing to upgrade from.
const noPrevious = "there is no earlier version to upgrade from"

func (r *run) upgradeBed(ctx context.Context, from origin) (*bed, error) {
	return r.bed(ctx, "upgrade from "+from.name, func() (*bed, error) {
		old, err := r.previous(ctx, from)
		if err != nil || len(old) == 0 || len(r.debs) == 0 {
			return &bed{Needless: noPrevious}, err
		}
		old, err = r.together(ctx, old, nil)
		if err != nil {
			return nil, err
		}
		ours, err := r.together(ctx, r.debs.packages(), r.debs)
		if err != nil {
			return nil, err
		}
		version := old[0].SourceVersion
		return r.solveChange(ctx, namesOf(old),
			want{"installing " + version, exactly(old...), nil},
			want{"upgrading from " + version, exactly(ours...), r.debs})
	})
}

func (r *run) prepareUpgrade(ctx context.Context) error {
	for _, from := range origins() {
		if _, err := r.upgradeBed(ctx, from); err != nil {
			return err
		}
	}
	return nil
}

// testUpgrade upgrades from the suite's version and from the local repository's, and compares with the later of them.
func (r *run) testUpgrade(ctx context.Context) ([]result.Test, error) {
	var all finding.List
	var changes []result.Change
	var done []string
	for _, from := range origins() {
		b, err := r.upgradeBed(ctx, from)
		if err != nil {
			return nil, err
		}
		if b.Needless == noPrevious {
			continue
		}
		findings, tried, err := r.change(ctx, result.Upgrade, b)
		if err != nil {
			return nil, err
		}
		if tried && b.exists() {
			done = append(done, b.Moves[1].What)
		}
		if r.image.find(b.Name) == nil { // the comparison needs the indexes
			var differences finding.List
			changes, differences, err = r.compare(ctx, from, !finding.Is(findings.Err(), finding.TagInstallFailed))
			if err != nil {
				return nil, err
			}
			findings = append(findings, differences...)
		}
		all = append(all, findings...)
	}
	test := judged(result.Upgrade, plaintext.Few(done), withoutRepeats(all))
	if done == nil && !all.HasErrors() {
		test.Status, test.Note = result.TestSkipped, noPrevious
		if len(all) > 0 {
			test.Note = "the earlier version cannot be installed"
		}
	}
	test.Changes = changes
	return []result.Test{test}, nil
}
