// Package lint checks a Debian package's series and patches: for what dpkg-source would refuse, and for what lintian would report.
package lint

import (
	"bytes"
	"context"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/quilt"
)

// Options adjusts a check. The zero value is usable.
type Options struct {
	// Fix mends what needs no judgement.
	Fix bool
	// CheckHeader adds the caller's own checks of each patch's header.
	CheckHeader func(file string, header *dep3.Header) finding.List
	// Spelling is the directory of lintian's lists of misspellings. If it is not there, spelling is not checked.
	Spelling string
}

// Report is what is wrong with a tree now, and what was wrong until it was fixed.
type Report struct {
	Findings finding.List `json:"findings"`
	Fixed    finding.List `json:"fixed"`
}

// Tree checks the source tree at root, with its patches applied or not.
func Tree(ctx context.Context, root string, o Options) (*Report, error) {
	var before finding.List
	if o.Fix {
		var err error
		if before, err = run(ctx, root, o); err != nil {
			return nil, err
		}
		o.Fix = false
	}
	after, err := run(ctx, root, o)
	return &Report{Findings: after, Fixed: gone(before, after)}, err
}

// gone returns the findings that have no like among the later ones. Lines are ignored, since fixes move them.
func gone(before, after finding.List) finding.List {
	left := map[finding.Finding]int{}
	for _, f := range after {
		left[f.At(f.File, 0)]++
	}
	return slices.DeleteFunc(before, func(f finding.Finding) bool {
		left[f.At(f.File, 0)]--
		return left[f.At(f.File, 0)] >= 0
	})
}

// linter is one pass over a tree.
type linter struct {
	Options
	stack    *quilt.Stack
	format   string
	findings finding.List
}

// patch is a file in the patches' directory. One that cannot be read has no Patch.
type patch struct {
	*patches.Patch
	entry    quilt.Entry
	header   *dep3.Header
	findings finding.List
}

func run(ctx context.Context, root string, o Options) (finding.List, error) {
	s, err := quilt.OpenDebian(ctx, root, !o.Fix)
	if err != nil {
		return verdict(err)
	}
	defer s.Close()
	l := &linter{Options: o, stack: s}
	if l.format, err = s.SourceFormat(); err != nil {
		return nil, err
	}
	listed, unlisted, err := l.checkSeries()
	if err != nil {
		return verdict(err)
	}
	all := slices.Concat(listed, unlisted)
	if err := parallel.Each(all, l.checkPatch); err != nil {
		return nil, err
	}
	if err := l.checkApplying(listed); err != nil {
		return nil, err
	}
	l.checkSpelling(listed)
	for _, p := range all {
		l.report(p.findings...)
	}
	if o.Fix {
		err = l.fix(listed)
	}
	return l.findings, err
}

// verdict parts an error into findings and a failure of the tool.
func verdict(err error) (finding.List, error) {
	if found := finding.From(err); found != nil {
		return found, nil
	}
	return nil, err
}

func (l *linter) report(findings ...finding.Finding) { l.findings = append(l.findings, findings...) }

func (l *linter) fix(listed []*patch) error {
	for _, p := range listed {
		if p.header == nil {
			continue
		}
		if p.header.Mend(); !bytes.Equal(p.header.Bytes(), p.Header) {
			if err := l.stack.SetHeader(p.entry.Name, p.header.Bytes()); err != nil {
				return err
			}
		}
	}
	if err := l.fixSeries(); err != nil {
		return err
	}
	return l.stack.Commit()
}
