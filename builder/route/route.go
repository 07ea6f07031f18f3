// Package route finds the way from some packages to a suite that lacks what they need: which other source packages
// to backport, why, and in which order. It simulates each build and each installation from the indexes and from the
// packages' debian/control, so a dead end shows before anything is built.
//
// A dependency is met by the suite if possible, then by its backports if the target has them, and only then by a
// package of the nearest later suite. The search is greedy, but where several source packages would do it tries each
// and keeps the shortest way.
package route

import (
	"context"

	"github.com/gpudeb/gpudeb/control/adapt"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/progress"
)

// Route is the builds that bring some packages to a suite.
type Route struct {
	// OK says that no step is blocked.
	OK bool `json:"ok"`
	// Steps has each step after all that it needs.
	Steps []*Step `json:"steps"`
	// Findings has an error for each dead end, and says what would shorten the route.
	Findings finding.List `json:"findings"`
	// Guesses has the edits that would get past a dead end, and then those that would save steps, each cheapest first.
	Guesses []Guess `json:"guesses"`
}

// Step is the build of one cell.
type Step struct {
	Cell
	// Why is a sentence that says what the step is there for.
	Why string `json:"why"`
	// Requested says that the package was asked for.
	Requested bool `json:"requested"`
	// Needs has the Source of each earlier step whose packages this one needs to be built or installed.
	Needs []string `json:"needs"`
	// Breakers are the build profiles that the step gets to break a cycle. They are among its Profiles.
	Breakers []string `json:"cycle_profiles"`
	// Large says that the package is one whose build is likely to take an hour or more.
	Large bool `json:"large"`
	// Blocked says that the step is of no use, because every requested package that it serves is at a dead end.
	Blocked bool `json:"blocked"`

	// Hidden has the route's sources that this step does not need, directly or not. Planned with
	// [archive.Client.View] of these, a step gets the same build dependencies whichever others have been built.
	Hidden []string `json:"-"`
	// Awaits has the packages of later steps, if this step's own cannot be installed without some of them.
	Awaits []deb822.Stanza `json:"-"`
}

// Cell is one variant of a package, as it would be built for the target.
type Cell struct {
	Source string `json:"source"`
	// Package is what the cell is loaded from: a tree, a .dsc or NAME/SUITE.
	Package string `json:"package"`
	Variant string `json:"variant"`
	ID      string `json:"id"`
	Version string `json:"version"`
	// Profiles are the build profiles that are on.
	Profiles []string `json:"profiles"`
	// Adaptations are the edits that the packaging gets for the suite.
	Adaptations []adapt.Adaptation `json:"adaptations"`

	// Name is the package's own source name, of which Source may be a twin.
	Name string `json:"-"`
	// Base is the version in the package's own changelog.
	Base string `json:"-"`
	// Control is the debian/control of the cell's generated source package. It is nil if Findings has an error.
	Control *deb822.File `json:"-"`
	// Findings is what is wrong with the cell, apart from its build dependencies.
	Findings finding.List `json:"-"`
}

// Options says what to find a route for.
type Options struct {
	Archive *archive.Client
	// Suite is the target. With the pocket "backports" it draws on those.
	Suite archive.Suite
	// Packages are what Sketch takes.
	Packages []string
	// Rebuilt names the sources whose packages in the local repository came from an earlier run. They are looked past,
	// so that their steps stay in the route and a new upload of one is noticed.
	Rebuilt []string
	// Allow lists the tags of the checks after a build that are only to warn.
	Allow []string
	// Sketch returns the cells of a package as they would be built for the target. Besides Packages it is given
	// NAME/SUITE, of which only the first cell is used.
	Sketch   func(ctx context.Context, name string, target *archive.Target) ([]Cell, error)
	Progress progress.Sink
}

// Find returns the route. A dead end is among its findings; the error is for bad input and failures of the tools.
func Find(ctx context.Context, options Options) (*Route, error) {
	s, err := newSearch(ctx, options)
	if err != nil {
		return nil, err
	}
	d, err := s.run(ctx)
	if err == nil && d.hasCycle() {
		// Only now is it worth leaving out parts of a package.
		s.anyProfile = true
		d, err = s.run(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s.finish(ctx, d), nil
}
