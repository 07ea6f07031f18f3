// Package adapt rewrites a packaging for a suite that is older than the one it was written for.
//
// Some edits are certain: the two suites' indexes show that they are needed, and what they must be. [Packaging.Certain]
// makes those. The others are the user's guesses: a [File] holds them, and [Packaging.Guess] makes them.
package adapt

import (
	"fmt"
	"maps"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

const (
	controlFile = "debian/control"
	rulesFile   = "debian/rules"
	testsFile   = "debian/tests/control"
)

// Kind names a kind of edit.
type Kind string

// The certain edits, and then the guesses.
const (
	KindTime64   Kind = "t64"
	KindBound    Kind = "bound"
	KindUsrMove  Kind = "usr-move"
	KindSplit    Kind = "split"
	KindBuildAPI Kind = "build-api"
	KindCompat   Kind = "compat"

	KindRelax    Kind = "relax"
	KindDrop     Kind = "drop"
	KindReplace  Kind = "replace"
	KindRequire  Kind = "require"
	KindProfiles Kind = "profiles"
	KindTargets  Kind = "targets"
	KindPatch    Kind = "patch"
)

// Adaptation is one edit. Its message is a line of the generated changelog entry, without the full stop.
type Adaptation struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

// Suites is what the certain edits are decided from.
type Suites struct {
	// Name is the target's codename, and Target the packages that a build for it can install.
	Name   string
	Target *archive.Index
	// Origin returns the packages of the suite that the packaging was written for, or nil if they cannot be had.
	// It is called only for a dependency that the target cannot meet, and may itself be nil.
	Origin func() *archive.Index
}

// Packaging is a debian/ directory that is being adapted. Make one with [Start].
type Packaging struct {
	// Files is a copy of the files, with the edits so far.
	Files       control.Files
	Adaptations []Adaptation
	// Warnings names the guesses that have no effect.
	Warnings finding.List

	version string
	suites  Suites
}

// Start begins to adapt the packaging of a source package, whose changelog has the given version.
func Start(files control.Files, version string, suites Suites) *Packaging {
	return &Packaging{Files: maps.Clone(files), version: version, suites: suites}
}

// Certain makes the edits that are certain. The error is a finding.
func (p *Packaging) Certain() error {
	for _, edit := range []func() error{
		p.undoTime64, p.undoUsrMove, p.lowerBuildAPI, p.lowerCompat, p.followSplits, p.admitBackports,
	} {
		if err := edit(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Packaging) record(kind Kind, format string, args ...any) {
	p.Adaptations = lists.AppendNew(p.Adaptations, Adaptation{kind, fmt.Sprintf(format, args...)})
}

// targetIsBelow reports whether a build for the target gets a package in a version below the given one.
func (p *Packaging) targetIsBelow(name, version string) bool {
	found := p.suites.Target.Lookup(name)
	return len(found) > 0 && relation.CompareVersions(found[0].Version, version) < 0
}

func (p *Packaging) targetMeets(r relation.Relation) bool {
	r.Qualifier = ""
	return len(p.suites.Target.Satisfiers(r)) > 0
}

func (p *Packaging) targetHas(name string) bool { return p.targetMeets(relation.Relation{Name: name}) }

// inOrigin returns the package that the packaging's own suite has for a name, or nil if that is none or several.
func (p *Packaging) inOrigin(name string) *archive.Package {
	if p.suites.Origin == nil || p.suites.Origin() == nil {
		return nil
	}
	found := p.suites.Origin().Satisfiers(relation.Relation{Name: name})
	if len(found) == 0 || found[0].Name != name && found[0].Name != found[len(found)-1].Name {
		return nil
	}
	return found[0]
}
