package trial

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// aloneBed has one package with only its Depends.
func (r *run) aloneBed(ctx context.Context, d *deb) (*bed, error) {
	return r.bed(ctx, "only "+d.Name, func() (*bed, error) {
		return r.solveBed(ctx, nil, want{"installing " + d.Name, exactly(d.Package), r.debs})
	})
}

// switchBed goes from a sibling's packages to the cell's own, and back.
func (r *run) switchBed(ctx context.Context, sibling *subject) (*bed, error) {
	return r.bed(ctx, "switch "+sibling.built.Source, func() (*bed, error) {
		theirs, err := r.together(ctx, sibling.debs.packages(), sibling.debs)
		if err != nil {
			return nil, err
		}
		ours, err := r.together(ctx, r.debs.packages(), r.debs)
		if err != nil {
			return nil, err
		}
		isOurs := func(d *deb) bool { return r.debs.named(d.Name) != nil }
		isTheirs := func(d *deb) bool { return sibling.debs.named(d.Name) != nil }
		forth := slices.Concat(r.debs, lists.Without(sibling.debs, isOurs))
		back := slices.Concat(sibling.debs, lists.Without(r.debs, isTheirs))
		from, to := sibling.built.Source, r.built.Source
		return r.solveChange(ctx, nil,
			want{"installing " + from, exactly(theirs...), back},
			want{"switching from " + from + " to " + to, exactly(ours...), forth},
			want{"switching back from " + to + " to " + from, exactly(theirs...), back})
	})
}

// siblings are the other variants of the same package that were built beside the cell.
func (r *run) siblings(ctx context.Context) (found []*subject) {
	suiteDir := filepath.Dir(r.dir)
	entries, _ := os.ReadDir(suiteDir)
	for _, entry := range entries {
		dir := filepath.Join(suiteDir, entry.Name())
		other, err := result.Read(dir)
		if err != nil || other.Source == r.built.Source || !strings.HasPrefix(other.ID, r.suite()+"/") ||
			other.Architecture != r.built.Architecture || !sameUpstream(other, r.built) {
			continue
		}
		// One that has changed is being built again, and will be tested against this cell then.
		if sibling, err := readSubject(ctx, dir, other); err == nil && len(sibling.debs) > 0 {
			found = append(found, sibling)
		}
	}
	return found
}

// sameUpstream reports whether two cells are of one package. A variant's profile is pkg.SOURCE.VARIANT.
func sameUpstream(a, b result.Result) bool {
	origin := func(r result.Result) string {
		if parts := strings.Split(r.Toolchain.Profile, "."); len(parts) >= 3 {
			return strings.Join(parts[1:len(parts)-1], ".")
		}
		return r.Source
	}
	return origin(a) == origin(b)
}

func (r *run) prepareInstall(ctx context.Context) error {
	for _, sibling := range r.siblings(ctx) {
		if _, err := r.switchBed(ctx, sibling); err != nil {
			return err
		}
	}
	return r.prepareLoad(ctx)
}

// testInstall installs, removes and purges each package, and switches between the cell and each sibling.
func (r *run) testInstall(ctx context.Context) ([]result.Test, error) {
	if len(r.debs) == 0 {
		return []result.Test{skipped(result.Install, "the cell has no .deb")}, nil
	}
	var all finding.List
	for _, d := range r.debs {
		b, err := r.aloneBed(ctx, d)
		if err != nil {
			return nil, err
		}
		findings, err := r.within(ctx, result.Install, b, (*session).installAndPurge)
		if err != nil {
			return nil, err
		}
		all = append(all, findings...)
	}
	note := english.Plural(len(r.debs), "package", "") + " installed, removed and purged"
	if all.HasErrors() {
		return []result.Test{judged(result.Install, note, withoutRepeats(all))}, nil
	}
	var switched []string
	for _, sibling := range r.siblings(ctx) {
		if r.image.Beds != nil && r.image.find("switch "+sibling.built.Source) == nil {
			continue // it was built after the image was written
		}
		b, err := r.switchBed(ctx, sibling)
		if err != nil {
			return nil, err
		}
		findings, tried, err := r.change(ctx, result.Install, b)
		if err != nil {
			return nil, err
		}
		all = append(all, findings...)
		if tried {
			switched = append(switched, sibling.built.Source)
		}
	}
	if switched != nil {
		note += "; switched with " + plaintext.Few(switched)
	}
	return []result.Test{judged(result.Install, note, all)}, nil
}

// change makes the moves of a bed whose first move installs other packages. Their failure is not the cell's.
func (r *run) change(ctx context.Context, test string, b *bed) (findings finding.List, tried bool, err error) {
	if b.Needless != "" {
		return finding.List{finding.Warnf("change-not-tried", "%s", b.Needless)}, false, nil
	}
	tried = true
	findings, err = r.within(ctx, test, b, func(s *session) (finding.List, error) {
		before, err := s.listFiles()
		if err != nil {
			return nil, err
		}
		if theirs, err := finding.Split(s.apply(b.Moves[0])); theirs != nil || err != nil {
			tried = false
			return theirs.AsWarnings(), err
		}
		for _, m := range b.Moves[1:] {
			if err := s.apply(m); err != nil {
				return nil, err
			}
		}
		if test != result.Upgrade {
			return nil, nil
		}
		return s.removeAndPurge(before, " after the upgrade")
	})
	return findings, tried, err
}

func withoutRepeats(findings finding.List) finding.List {
	return lists.AppendNew[finding.List](nil, findings...)
}

func (s *session) installAndPurge() (finding.List, error) {
	before, err := s.listFiles()
	if err != nil {
		return nil, err
	}
	if err := s.apply(s.bed.Moves[0]); err != nil {
		return nil, err
	}
	return s.removeAndPurge(before, "")
}
