package source

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// Check says what would stop Write: a mistake in the cell's packaging, a missing orig, a series that does not apply as
// a whole or in the cell's part, or upstream edits that no patch records. It downloads a large orig only if the
// answer depends on it. The error is never a finding.
func (p *Package) Check(ctx context.Context, spec Spec) (finding.List, error) {
	c, err := p.check(ctx, spec)
	if err == nil && c.needsTrial {
		err = p.tryWriting(ctx, spec)
	}
	if err != nil {
		problems, failure := finding.Split(err)
		return append(problems, p.notes...), failure
	}
	return slices.Concat(p.notes, c.notes), nil
}

func (p *Package) tryWriting(ctx context.Context, spec Spec) error {
	dir, remove, err := p.cache.Scratch(ctx)
	if err != nil {
		return err
	}
	defer remove()
	_, err = p.Write(ctx, spec, dir)
	return err
}

// checked is a cell that can be written.
type checked struct {
	*cell
	notes    finding.List
	upstream *upstream // nil if the origs were not read
	tree     *patched  // with the cell's patches
	edited   []string  // the files whose changes no patch records
	// needsTrial says that only dpkg-source can tell whether the diff of a 1.0 package can hold the tree's changes.
	needsTrial bool
}

// check returns what stops the cell as the error.
func (p *Package) check(ctx context.Context, spec Spec) (*checked, error) {
	c, err := p.render(spec)
	if err != nil {
		return nil, err
	}
	return once(p, fmt.Sprintf("check %p", c), func() (*checked, error) {
		origs, err := p.locateOrigs(ctx)
		switch {
		case err != nil:
			return nil, err
		case p.Format == FormatQuilt:
			return p.checkSeries(ctx, c, spec.Suite.Vendor, largeDownload(origs))
		case len(origs) > 0 || !p.hasRevision():
			return &checked{cell: c, needsTrial: len(origs) > 0 && p.Tree != ""}, nil
		}
		native := p.nativeWithRevision()
		return &checked{cell: c, notes: native}, native.Err()
	})
}

// nativeWithRevision is an error in the format 3.0 (native), and a warning in 1.0, as it is for dpkg-source.
func (p *Package) nativeWithRevision() finding.List {
	f := finding.Warnf("native-with-revision", "there is no orig, so the package is native despite its revision").
		Remedyf("if it has an orig, fetch that with origtargz, or name it with --orig")
	if p.Format == FormatNative {
		f = finding.Errorf("version-format", "the version of a %s package may not have a Debian revision", p.Format).
			Remedyf("write %s, or make the format %s", dsc.UpstreamVersion(p.Version), FormatQuilt)
	}
	return finding.List{f.At(changelogFile, p.Changelog.Top().Line)}
}

func (p *Package) checkSeries(ctx context.Context, c *cell, vendor string, download int64) (*checked, error) {
	whole, err := once(p, "series "+vendor, func() (series, error) { return readSeries(p.files, vendor) })
	if err != nil {
		return nil, err
	}
	problems := p.checkBinaries()
	for _, member := range c.patches {
		problems = append(problems, Objections(member.Patch)...)
	}
	if problems.HasErrors() {
		return nil, problems.Err()
	}
	result := &checked{cell: c, tree: &patched{}}
	touched := touchedFiles(whole.members, c.patches)
	isWhole := slices.EqualFunc(whole.members, c.patches, func(a, b *patch) bool { return a.stored == b.stored }) &&
		!slices.ContainsFunc(touched, InDebian)
	if p.Tree == "" && isWhole && download > 0 { // the archive takes no package whose series does not apply
		result.notes = finding.List{finding.Infof("orig-not-fetched",
			"the upstream source is a download of %s, which is left for the build", humanize.Bytes(uint64(download)))}
		return result, nil
	}
	if p.Tree == "" && len(touched) == 0 {
		return result, nil
	}
	base, err := once(p, whole.File+plaintext.Digest(touched), func() (*checked, error) {
		return p.checkWhole(ctx, whole.members, touched)
	})
	if err != nil {
		return nil, err
	}
	result.notes, result.upstream, result.tree = base.notes, base.upstream, base.tree
	if !isWhole {
		result.tree, err = applySeries(base.upstream.Blobs, c.files, c.patches)
	}
	return result, blameLeftOut(err, c.leftOut)
}

// checkWhole finds out whether the whole series applies to the origs, and the user's tree holds nothing else.
func (p *Package) checkWhole(ctx context.Context, members []*patch, touched []string) (*checked, error) {
	var beside sync.WaitGroup
	defer beside.Wait()
	if p.Tree != "" {
		beside.Go(func() { _, _ = p.readContent(ctx) }) // compareTree gets the result
	}
	u, err := p.scanUpstream(ctx, touched)
	if err != nil {
		return nil, err
	}
	result := &checked{upstream: u}
	result.tree, err = applySeries(u.Blobs, p.files, members)
	if err != nil || p.Tree == "" || p.editsRecorded {
		return result, err
	}
	found, err := p.compareTree(ctx, u, result.tree)
	if err == nil && len(found.edited) > 0 {
		err = finding.Errorf(finding.TagUnrecordedEdits, "no patch records the changes to %s", listed(found.edited)).
			Remedyf("record them (gpudeb refresh, or dpkg-source --commit), or remove them if a build left them")
	}
	result.notes, result.edited = found.warnings(), found.edited
	return result, err
}

// checkBinaries refuses, as dpkg-source does, binary files in a tree's debian/ that are not listed as wanted.
// They are mostly what a build has left.
func (p *Package) checkBinaries() finding.List {
	if p.Tree == "" || p.rules.switches["include-binaries"] {
		return nil
	}
	wanted := listedBinaries(string(p.files.Follow(binariesFile).Content()))
	unwanted := slices.DeleteFunc(slices.Sorted(maps.Keys(p.files)), func(name string) bool {
		return wanted[name] || !patches.IsBinary(p.files[name].Data)
	})
	if len(unwanted) == 0 {
		return nil
	}
	return finding.List{finding.Errorf("unwanted-binaries", "the packaging holds binary data in %s", listed(unwanted)).
		Remedyf("remove what a build has left (debian/rules clean), and list the rest in %s", binariesFile)}
}

// blameLeftOut adds to a failure the likely cause, since the series applies as a whole.
func blameLeftOut(err error, leftOut []*patch) error {
	problems := finding.From(err)
	if len(problems) == 0 || len(leftOut) == 0 {
		return err
	}
	names := lists.Map(leftOut, func(member *patch) string { return member.entry.Name })
	last := &problems[len(problems)-1]
	last.Message += "\nthe whole series applies, but Only-For leaves out " + strings.Join(names, ", ") + " here"
	last.Remedy = "move the conditional patches after the patches that touch the same lines"
	return problems
}
