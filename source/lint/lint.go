// Package lint checks a Debian package's series, patches and variants: for what dpkg-source would refuse, and for what
// lintian would report.
package lint

import (
	"bytes"
	"context"
	"slices"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

// Options adjusts a check. The zero value is usable.
type Options struct {
	// Fix mends what needs no judgement.
	Fix bool
}

// Report is what is wrong with a tree now, and what was wrong until it was fixed.
type Report struct {
	Findings finding.List `json:"findings"`
	Fixed    finding.List `json:"fixed"`
}

// Tree checks the source tree that dir is in, with its patches applied or not.
func Tree(ctx context.Context, dir string, o Options) (*Report, error) {
	root, err := source.FindRoot(dir)
	if err != nil {
		return nil, err
	}
	var before finding.List
	if o.Fix {
		before, err = run(ctx, root, true)
		if err != nil {
			return nil, err
		}
	}
	after, err := run(ctx, root, false)
	if err != nil {
		return nil, err
	}
	variants, err := control.Lint(root)
	return &Report{Findings: slices.Concat(after, variants), Fixed: gone(before, after)}, err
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

func run(ctx context.Context, root string, fix bool) (finding.List, error) {
	s, err := source.OpenStack(ctx, root, quilt.Options{ReadOnly: !fix})
	if err != nil {
		return finding.Split(err)
	}
	defer s.Close()
	l := &linter{stack: s}
	l.format, err = source.Format(root)
	if err != nil {
		return finding.Split(err)
	}
	listed, unlisted, err := l.checkSeries()
	if err != nil {
		return finding.Split(err)
	}
	all := slices.Concat(listed, unlisted)
	if err := parallel.Each(all, l.checkPatch); err != nil {
		return nil, err
	}
	if err := l.checkApplying(listed); err != nil {
		return nil, err
	}
	for _, p := range all {
		l.report(p.findings...)
	}
	if fix {
		err = l.fix(listed)
	}
	return l.findings, err
}

func (l *linter) report(findings ...finding.Finding) { l.findings = append(l.findings, findings...) }

func (l *linter) fix(listed []*patch) error {
	for _, p := range listed {
		if p.header == nil {
			continue
		}
		p.header.Mend()
		if !bytes.Equal(p.header.Bytes(), p.Header) {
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
