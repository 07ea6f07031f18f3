// Package quilt keeps a stack of patches on a source tree, in the format of quilt and dpkg-source:
// a series file, the patches beside it, and in .pc the files as they were before each applied patch.
//
// A [Stack] is a session in memory. Operations build on each other, and on edits made through
// [Stack.Write], and nothing reaches the disk until [Stack.Commit] writes all of it or none. An operation
// that fails changes nothing. Errors in the user's input are findings, in quilt's words where it has any.
package quilt

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// Options says where a stack's parts are. What .pc remembers of the first two takes precedence, as in quilt.
type Options struct {
	Patches string // QUILT_PATCHES; default "patches"
	Series  string // QUILT_SERIES; default "series"
	PC      string // QUILT_PC; default ".pc"
	// SeriesInPatches looks for the series only among the patches, and not first in .pc and at the root.
	SeriesInPatches bool
	// Forget passes over what .pc remembers, and records the locations anew when a patch is applied.
	Forget bool
	// GitIgnore gives a new .pc a .gitignore, which keeps all of it out of git.
	GitIgnore bool
	// FollowLinks lets those three lead outside the tree, for a user who has set them up so.
	FollowLinks bool
	// ReadOnly lets other readers in, and forbids Commit.
	ReadOnly bool
	// Patch holds GNU patch's options for all patches (QUILT_PATCH_OPTS). The series and PushOptions override some.
	Patch patches.Options
	// Waiting and Fault are those of stage.Options.
	Waiting func()
	Fault   func() error
}

// Stack is an open, locked tree. It is not safe for concurrent use.
type Stack struct {
	// Prefix is put before a patch's name in messages.
	Prefix string

	holder
	ctx     context.Context // for the compressors
	tree    *stage.Tree
	options Options

	series       *Series
	hasSeries    bool
	applied      []string // shares memory with appliedSaved, so its elements are never overwritten
	appliedSaved []string
	initialize   bool

	parsed   sync.Map     // a patch's name to its *parsedPatch
	unpacked atomic.Int64 // what decompressing has added to those
	trackers trackers
	notes    finding.List
}

// holder lets the packages of this module that move whole directories reach the tree, with [stage.Of].
type holder = stage.Holder

// Open locks the tree at root, and reads its series and the list of applied patches. Neither need exist.
func Open(ctx context.Context, root string, options Options) (*Stack, error) {
	options = options.settled(root)
	treeOptions := stage.Options{ReadOnly: options.ReadOnly, Waiting: options.Waiting, Fault: options.Fault}
	if options.FollowLinks {
		treeOptions.Outside = append([]string{options.PC, options.Patches}, options.seriesFiles()...)
	}
	tree, err := stage.Open(ctx, root, treeOptions)
	if err != nil {
		return nil, err
	}
	s := &Stack{holder: stage.Hold(tree), ctx: ctx, tree: tree, options: options}
	if err := s.load(); err != nil {
		tree.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stack) load() error {
	if err := s.moveOldRescues(); err != nil {
		return err
	}
	if err := s.readApplied(); err != nil {
		return err
	}
	return s.readSeries()
}

// Commit writes everything that the session has changed, all or nothing. After success the session can go on.
func (s *Stack) Commit() error {
	if err := s.saveApplied(); err != nil {
		return err
	}
	if s.series.changed {
		if err := s.tree.Save(s.series.File, s.series.Bytes()); err != nil {
			return err
		}
		s.series.changed, s.hasSeries = false, true
	}
	s.parsed.Clear()
	s.unpacked.Store(0)
	return s.tree.Commit()
}

// Close releases the lock, and drops what was not committed.
func (s *Stack) Close() { s.tree.Close() }

// Root is the tree's directory, as Open got it.
func (s *Stack) Root() string { return s.tree.Dir() }

// Atomically runs change, and takes back what it did to the files, the series and the stack if it fails.
func (s *Stack) Atomically(change func() error) error {
	applied, series := s.applied, *s.series
	err := s.tree.Atomically(change)
	if err != nil {
		s.applied, *s.series = slices.Clip(applied), series
		s.trackers.forget()
	}
	return err
}

// PatchesDir is the directory of the patches, from the root.
func (s *Stack) PatchesDir() string { return s.options.Patches }

// PCDir is the directory of the backups, from the root.
func (s *Stack) PCDir() string { return s.options.PC }

// Notes returns, once, what the user should hear of the session so far, such as where discarded edits are kept.
func (s *Stack) Notes() finding.List {
	notes := slices.Concat(s.notes, s.tree.Notes())
	s.notes = nil
	return notes
}

// Read returns a file as it is now, and so makes a Stack a [patches.Tree].
func (s *Stack) Read(name string) (*patches.Blob, error) {
	file, err := s.tree.Read(name)
	return blob(file), err
}

func blob(file *stage.File) *patches.Blob {
	if file == nil {
		return nil
	}
	return &patches.Blob{Data: file.Data, Mode: file.Mode}
}

// Series is the series as it is now. Change it through the Stack, unless the entries are not applied.
func (s *Stack) Series() *Series { return s.series }

// HasSeries reports whether there is a series file, or will be one.
func (s *Stack) HasSeries() bool { return s.hasSeries || s.series.changed }

// Applied lists the applied patches, the top one last. The caller must not change the list.
func (s *Stack) Applied() []string { return s.applied }

// IsApplied reports whether the patch is applied.
func (s *Stack) IsApplied(name string) bool { return slices.Contains(s.applied, name) }

// Top is the last applied patch, or "".
func (s *Stack) Top() string {
	if len(s.applied) == 0 {
		return ""
	}
	return s.applied[len(s.applied)-1]
}

// Unapplied lists the series' entries after the applied ones.
func (s *Stack) Unapplied() []Entry {
	return s.series.Entries[min(len(s.applied), len(s.series.Entries)):]
}

// Next is the patch that Push would apply, or "".
func (s *Stack) Next() string {
	if unapplied := s.Unapplied(); len(unapplied) > 0 {
		return unapplied[0].Name
	}
	return ""
}

// CheckSeries fails unless the series starts with the applied patches. If it does fail, only Pop is safe.
func (s *Stack) CheckSeries() error {
	for i, name := range s.applied {
		if i >= len(s.series.Entries) || s.series.Entries[i].Name != name {
			const message = "The series file no longer matches the applied patches. Please run 'quilt pop -a'."
			return finding.Errorf("series-changed", message)
		}
	}
	return nil
}

// Label is a patch's name as messages show it.
func (s *Stack) Label(name string) string { return s.Prefix + name }

// Find returns the series' name for a patch as a user may give it: with its directory, or without its ending.
func (s *Stack) Find(given string) (string, error) {
	var similar []string
	for _, prefix := range []string{"", s.Prefix, s.options.Patches + "/"} {
		name, ok := strings.CutPrefix(given, prefix)
		if ok && s.series.Index(name) >= 0 {
			return name, nil
		}
		for _, entry := range s.series.Entries {
			ending, found := strings.CutPrefix(entry.Name, name)
			if ok && found && isPatchEnding(ending) && !slices.Contains(similar, entry.Name) {
				similar = append(similar, entry.Name)
			}
		}
	}
	switch len(similar) {
	case 0:
		return "", finding.Errorf("not-in-series", "Patch %s is not in series", given)
	case 1:
		return similar[0], nil
	}
	const message = "%s has too many matches in series:\n%s"
	return "", finding.Errorf("ambiguous-patch", message, given, strings.Join(similar, "\n"))
}

func isPatchEnding(ending string) bool {
	if compressorOf(ending) != nil {
		ending = strings.TrimSuffix(ending, path.Ext(ending))
	}
	return slices.Contains([]string{"", ".patch", ".diff", ".dif"}, ending)
}

// entryAt returns the entry of the applied patch at position i, even if the series has changed since it was pushed.
func (s *Stack) entryAt(i int) Entry {
	if i < len(s.series.Entries) && s.series.Entries[i].Name == s.applied[i] {
		return s.series.Entries[i]
	}
	return s.series.Entry(s.applied[i])
}

// position returns an applied patch's place in the stack.
func (s *Stack) position(name string) (int, error) {
	if name == "" {
		return 0, finding.Errorf("nothing-applied", "No patches applied")
	}
	for i, applied := range slices.Backward(s.applied) {
		if applied == name {
			return i, nil
		}
	}
	return 0, finding.Errorf("not-applied", "Patch %s is not applied", s.Label(name))
}
