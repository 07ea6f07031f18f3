package source

import (
	"context"
	"sync"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
)

// AdaptOptions says which edits Adapted makes.
type AdaptOptions struct {
	// Suite is the target, and Index the packages that a build for it can install.
	Suite archive.Suite
	Index *archive.Index
	// Guesses may be nil.
	Guesses *adapt.Guesses
}

// Adapted returns the package with its packaging rewritten for another suite, and warnings about guesses that have no
// effect. It reads no orig. The result has a Packaging of its own, and shares all else that the package has found out.
func (p *Package) Adapted(ctx context.Context, o AdaptOptions) (*Package, finding.List, error) {
	origin := sync.OnceValue(func() *archive.Index { return p.originIndex(ctx, o.Suite) })
	edited := adapt.Start(p.files, p.Version, adapt.Suites{Name: o.Suite.Codename, Target: o.Index, Origin: origin})
	if err := edited.Guess(o.Guesses, p.Format == FormatQuilt); err != nil {
		return nil, nil, err
	}
	if err := edited.Certain(); err != nil {
		return nil, nil, err
	}
	packaging, err := control.Read(edited.Files)
	if err != nil {
		return nil, nil, err
	}
	adapted := *p
	adapted.Packaging, adapted.Adaptations = packaging, edited.Adaptations
	return &adapted, edited.Warnings, ctx.Err()
}

// Origin returns the suite that the packaging was written for: the one that it was fetched from, or else the
// changelog's, or else unstable.
func (p *Package) Origin() (archive.Suite, error) {
	if p.fetchedFrom.Codename != "" {
		return p.fetchedFrom, nil
	}
	if suite, err := archive.LookupSuite(p.Changelog.Suite()); err == nil {
		return suite, nil
	}
	return archive.LookupSuite("unstable")
}

// originIndex returns nil if the mirror lacks the suite. The dependency that asked for it then stays as it is, and the
// plan reports that the target cannot meet it.
func (p *Package) originIndex(ctx context.Context, target archive.Suite) *archive.Index {
	suite, err := p.Origin()
	if err != nil || p.options.Archive == nil || suite.Codename == target.Codename {
		return nil
	}
	origin, err := p.options.Archive.Target(suite)
	if err != nil {
		return nil
	}
	index, _ := origin.Index(ctx)
	return index
}
