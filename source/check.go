package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
)

// Check says what would stop Write: a mistake in the cell's packaging, a series that does not apply as a whole or in
// the cell's part, or upstream edits that no patch records. It makes no large download; where the orig tarball would be
// one, or is missing, it checks against the tree's own files, or says that it could not. The error is never a finding.
func (p *Package) Check(ctx context.Context, spec Spec) (finding.List, error) {
	c, err := p.render(spec)
	var findings finding.List
	if err == nil {
		findings, err = p.check(ctx, c)
	}
	if problems := finding.From(err); problems != nil {
		return append(findings, problems...), nil
	}
	return findings, err
}

// check returns what stops the cell as the error, and what does not as the list.
func (p *Package) check(ctx context.Context, c *cell) (finding.List, error) {
	if p.Format != FormatQuilt {
		_, notes, err := p.withinReach(ctx)
		return notes, err
	}
	if err := p.checkBinaries(); err != nil {
		return nil, err
	}
	_, notes, err := p.patched(ctx, c)
	return notes, err
}

// withinReach reports whether the origs are here or a small download away. If not, a note says so.
func (p *Package) withinReach(ctx context.Context) (bool, finding.List, error) {
	origs, err := p.locateOrigs(ctx)
	switch size := downloadSize(origs); {
	case isNoOrig(err):
		warning := finding.From(err)[0]
		warning.Severity = finding.Warning
		return false, finding.List{warning}, nil
	case size > smallDownload:
		return false, finding.List{finding.Infof("orig-not-fetched", "the upstream source is a download of %s, which is left for the build",
			humanize.Bytes(uint64(size)))}, nil
	}
	return true, nil, err
}

// patched applies the whole series, and returns upstream with the cell's part of it applied, or nil if there is
// no upstream to be had.
func (p *Package) patched(ctx context.Context, c *cell) (*patches.Overlay, finding.List, error) {
	_, whole, err := p.readSeries(p.files, c.Suite.Vendor)
	if err != nil {
		return nil, nil, err
	}
	reachable, notes, err := p.withinReach(ctx)
	if err != nil {
		return nil, nil, err
	}
	var base patches.Tree
	if touched := touchedFiles(whole, c.patches, c.leftOut); reachable {
		var warnings finding.List
		base, warnings, err = p.checkedUpstream(ctx, touched, whole, seriesFileFor(p.files, c.Suite.Vendor))
		notes = append(notes, warnings...)
	} else if base, err = p.unappliedTree(touched, whole); base == nil && len(whole) > 0 {
		notes[0].Message += "; until then the patches cannot be checked"
	}
	if base == nil || err != nil {
		return nil, notes, err
	}
	tree := &patches.Overlay{Base: withPackaging(base, c.files)}
	for _, member := range c.patches {
		if err := applyPatch(tree, member); err != nil {
			return nil, notes, blameLeftOut(err, c.leftOut)
		}
	}
	return tree, notes, nil
}

// checkedUpstream returns the touched files of the origs, once the whole series is known to apply to them and
// the user's tree to hold nothing else.
func (p *Package) checkedUpstream(ctx context.Context, touched []string, whole []*patch, series string) (patches.Tree, finding.List, error) {
	if p.Tree == "" && len(touched) == 0 {
		return patches.MapTree{}, nil, nil
	}
	var beside sync.WaitGroup
	defer beside.Wait()
	if p.Tree != "" {
		beside.Go(func() { _, _ = p.readContent(ctx) }) // compareTree gets the result
	}
	u, err := p.scanUpstream(ctx, touched)
	if err != nil {
		return nil, nil, err
	}
	warnings, err := p.checks.Get(series, func() (finding.List, error) {
		steps, err := applyAll(withPackaging(u.Blobs, p.files), whole)
		if err != nil || p.Tree == "" {
			return nil, err
		}
		return p.compareTree(ctx, u.Sums, steps)
	})
	return u.Blobs, warnings, err
}

// unappliedTree stands in for the origs with the tree's own files, or returns nil if it has none of the touched ones.
func (p *Package) unappliedTree(touched []string, whole []*patch) (patches.Tree, error) {
	if p.Tree == "" {
		return nil, nil
	}
	root, err := os.OpenRoot(p.Tree)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	files, room := patches.MapTree{}, allowance(MaxHeld)
	for _, name := range touched {
		blob, err := readBlob(root, name, &room)
		if finding.From(err) != nil || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EIO) {
			return nil, err
		}
		if err == nil && !blob.Mode.IsDir() {
			files[name] = blob
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	series := make([]*patches.Patch, len(whole))
	for i, member := range whole {
		series[i] = member.Patch
	}
	if _, err := applyAll(withPackaging(files, p.files), whole); err == nil {
		return files, nil
	}
	_, base, err := quilt.CountApplied(files, series)
	if err != nil {
		return nil, err
	}
	_, err = applyAll(withPackaging(base, p.files), whole)
	return base, err
}

// withPackaging lays debian/ over upstream, as dpkg-source does before it applies the series.
func withPackaging(upstream patches.Tree, files map[string]*patches.Blob) patches.Tree {
	return patches.TreeFunc(func(name string) (*patches.Blob, error) {
		if blob := files[name]; blob != nil || InDebian(name) {
			return blob, nil
		}
		return upstream.Read(name)
	})
}

// applyAll returns the changes that each patch makes in turn.
func applyAll(base patches.Tree, series []*patch) ([][]patches.Change, error) {
	tree := &patches.Overlay{Base: base}
	steps := make([][]patches.Change, len(series))
	for i, member := range series {
		step := &patches.Overlay{Base: tree}
		if err := applyPatch(step, member); err != nil {
			return nil, err
		}
		steps[i] = step.Changes
		tree.Write(step.Changes...)
	}
	return steps, nil
}

func applyPatch(tree *patches.Overlay, member *patch) error {
	for _, file := range member.Files {
		for dir := path.Dir(file.Target(1)); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if blob, _ := tree.Read(dir); blob != nil && blob.Mode&fs.ModeSymlink != 0 {
				return finding.Errorf("dpkg-refuses-link", "dpkg-source refuses a path through the symbolic link %s", dir).At(member.Name, file.Line).
					Remedyf("patch the file under its real path")
			}
		}
	}
	if err := Objections(member.Patch).Err(); err != nil {
		return err
	}
	changes, err := Apply(member.Patch, tree)
	tree.Write(changes...)
	problems := slices.Clone(finding.From(err))
	if len(problems) == 0 {
		return err
	}
	if last := &problems[len(problems)-1]; last.Remedy == "" {
		last.Remedy = "builds allow no fuzz; to mend it: gpudeb push --merge " + member.entry + ", then gpudeb refresh"
	}
	return problems
}

// blameLeftOut adds to a failure the likely cause, since the series applies as a whole.
func blameLeftOut(err error, leftOut []*patch) error {
	problems := finding.From(err)
	if len(problems) == 0 || len(leftOut) == 0 {
		return err
	}
	names := make([]string, len(leftOut))
	for i, member := range leftOut {
		names[i] = member.entry
	}
	last := &problems[len(problems)-1]
	last.Message += "\nthe whole series applies, but Only-For leaves out " + strings.Join(names, ", ") + " here"
	last.Remedy = "move the conditional patches after the patches that touch the same lines"
	return problems
}
