package quilt

import (
	"path"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// DefaultFuzz is quilt's. dpkg-source allows none.
const DefaultFuzz = 2

// PushOptions says how far Push may go. The zero value allows offsets and nothing else.
type PushOptions struct {
	Fuzz  int
	Merge patches.MergeStyle
	// Force keeps a patch that applied in part or with conflicts, and takes a missing one for empty.
	Force bool
	// Rejects writes the failed hunks to NAME.rej, even when the patch stays off.
	Rejects bool
	// InPieces is that of patches.Options, for a caller that reads no content from Pushed.Result.
	InPieces bool
}

// Pushed is the outcome of trying a patch.
type Pushed struct {
	Entry   Entry
	Patch   *patches.Patch  // nil if it cannot be read
	Result  *patches.Result // nil if it could not be tried
	Missing bool            // it has no file
	// Problems says why it failed, or what Force overrode.
	Problems finding.List
}

// Push applies the next patch. If that fails on the patch's account, the error is its Problems, and Pushed is not nil.
func (s *Stack) Push(options PushOptions) (*Pushed, error) {
	entry, err := s.nextEntry()
	if err != nil {
		return nil, err
	}
	pushed, err := s.try(entry, options)
	if err != nil {
		return nil, err
	}
	var changes []patches.Change
	if pushed.Result != nil {
		changes = pushed.Result.Changes
	}
	err = s.Atomically(func() error {
		if options.Rejects && pushed.Result != nil {
			if err := s.writeRejects("", pushed.Result); err != nil {
				return err
			}
		}
		if pushed.Problems != nil && !options.Force {
			return nil
		}
		return s.pushChanges(changes, pushed.Problems != nil && !pushed.Missing, needsStamp(pushed))
	})
	if refused := finding.From(err); refused != nil {
		pushed.Problems = finding.List{refused[0].At(s.PatchFile(entry.Name), 0)}
		return pushed, pushed.Problems
	} else if err != nil {
		return nil, err
	}
	if pushed.Problems != nil && !options.Force {
		return pushed, pushed.Problems
	}
	return pushed, nil
}

// needsStamp reports whether to write the file that makes quilt's pop trust times. Without it, as after dpkg-source,
// quilt compares contents. But that fails on git's copies, and on more than the usual fuzz.
func needsStamp(pushed *Pushed) bool {
	moves := func(f *patches.File) bool { return f.Copy || f.Rename }
	return pushed.Problems == nil && (pushed.Result.Fuzzy() || slices.ContainsFunc(pushed.Patch.Files, moves))
}

func (s *Stack) nextEntry() (Entry, error) {
	unapplied, top := s.Unapplied(), s.Top()
	switch {
	case len(unapplied) == 0:
		return Entry{}, finding.Errorf("nothing-to-push", "File series fully applied, ends at patch %s", s.Label(top))
	case top != "" && s.series.Entries[len(s.applied)-1].Name != top:
		return Entry{}, s.CheckSeries()
	case s.NeedsRefresh(top):
		return Entry{}, finding.Errorf("needs-refresh", "The topmost patch %s needs to be refreshed first.", s.Label(top))
	case s.exists(s.pc(unapplied[0].Name)) && s.IsApplied(unapplied[0].Name):
		return Entry{}, s.duplicate(unapplied[0].Name)
	}
	return unapplied[0], s.checkEntry(unapplied[0].Name)
}

func (s *Stack) duplicate(name string) error {
	return finding.Errorf("duplicate-entry", "Patch %s is already applied; check your series file", s.Label(name))
}

// CheckPush tells beforehand whether pushing count patches would meet one twice.
func (s *Stack) CheckPush(count int) error {
	seen := make(map[string]bool, len(s.applied)+count)
	for _, name := range s.applied {
		seen[name] = true
	}
	for _, entry := range s.Unapplied()[:count] {
		if seen[entry.Name] {
			return s.duplicate(entry.Name)
		}
		seen[entry.Name] = true
	}
	return nil
}

// try works out what a patch would do. Its error is a failure of the tool.
func (s *Stack) try(entry Entry, options PushOptions) (*Pushed, error) {
	pushed := &Pushed{Entry: entry, Missing: !s.HasPatch(entry.Name)}
	if pushed.Missing {
		missing := finding.Errorf("patch-missing", "Patch %s does not exist", s.Label(entry.Name))
		pushed.Problems = finding.List{missing.At(s.series.File, entry.Line)}
		return pushed, nil
	}
	var unparsed, unapplied error
	pushed.Patch, unparsed = s.Patch(entry.Name)
	if unparsed == nil || options.Force && pushed.Patch != nil && len(pushed.Patch.Files) > 0 {
		pushed.Result, unapplied = patches.Apply(pushed.Patch, s, s.applyOptions(entry, options))
	}
	for _, err := range []error{unparsed, unapplied} {
		if err != nil && finding.From(err) == nil {
			return nil, err
		}
		pushed.Problems = append(pushed.Problems, finding.From(err)...)
	}
	if pushed.Result != nil && !pushed.Result.OK() {
		pushed.Problems = append(pushed.Problems, s.explain(pushed.Result)...)
	}
	return pushed, nil
}

// PushChanges marks the next patch as applied, with the given changes to the tree in place of its own.
// With needsRefresh, no push or pop is allowed before it is refreshed.
func (s *Stack) PushChanges(changes []patches.Change, needsRefresh bool) error {
	return s.Atomically(func() error { return s.pushChanges(changes, needsRefresh, false) })
}

func (s *Stack) pushChanges(changes []patches.Change, needsRefresh, stamp bool) error {
	entry, err := s.nextEntry()
	if err != nil {
		return err
	}
	if err := s.checkChanges(changes); err != nil {
		return err
	}
	if err := s.stack(entry.Name); err != nil {
		return err
	}
	for _, c := range changes {
		if err := s.backUp(entry.Name, c.Name); err != nil {
			return err
		}
		if err := s.write(c, false); err != nil {
			return err
		}
	}
	if stamp && !s.Tracks(entry.Name, timestampFile) {
		return s.tree.Write(s.backupOf(entry.Name, timestampFile), stage.File{Stamp: true})
	}
	if needsRefresh {
		return s.tree.Write(s.pc(entry.Name+refreshSuffix), stage.File{})
	}
	return nil
}

// stack puts a patch on top, with no backups yet.
func (s *Stack) stack(name string) error {
	if err := s.rescueStaleBackups(name); err != nil {
		return err
	}
	if err := s.dropState(name); err != nil {
		return err
	}
	s.applied = append(s.applied, name)
	return s.makeDir(s.pc(name))
}

// rescueStaleBackups keeps the backups of a patch that is not applied. They may be all that a killed quilt left.
func (s *Stack) rescueStaleBackups(name string) error {
	stale, err := s.backups(name)
	if err != nil || len(stale) == 0 {
		return err
	}
	if i := slices.IndexFunc(s.applied, func(other string) bool { return isBelow(other, name) }); i >= 0 {
		return finding.Errorf("duplicate-entry", "Patch %s cannot be applied, as %s is", s.Label(name), s.Label(s.applied[i]))
	}
	rescue := s.tree.NewRescue()
	for _, file := range stale {
		if err := rescue.Move(s.backupOf(name, file), "backups/"+file); err != nil {
			return err
		}
	}
	s.notes = append(s.notes, finding.Warnf("stale-backups",
		"Patch %s was not applied but had backups; they are kept in %s", s.Label(name), rescue.Dir))
	return nil
}

func (s *Stack) writeRejects(dir string, result *patches.Result) error {
	rejects := map[string][]byte{}
	for _, f := range result.Files {
		if f.Rejects != nil {
			rejects[f.Name] = append(rejects[f.Name], f.Rejects...)
		}
	}
	for name, text := range rejects {
		change := patches.Change{Name: path.Join(dir, name+".rej"), New: &patches.Blob{Data: text}}
		if err := s.checkChanges([]patches.Change{change}); err != nil {
			return err
		}
		if err := s.write(change, false); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stack) applyOptions(entry Entry, options PushOptions) patches.Options {
	base := s.options.Patch
	base.Fuzz, base.Merge, base.InPieces = options.Fuzz, options.Merge, options.InPieces
	return entry.patchOptions(base)
}
