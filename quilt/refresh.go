package quilt

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
)

// RefreshOptions says how a patch is written. An empty Format.Style means the one that its series entry has.
type RefreshOptions struct {
	Format Format
	// Force allows a patch whose files later patches track. Their changes are left out.
	Force bool
	// Backup keeps the old file as NAME~.
	Backup bool
	// StripBlanks removes blanks from the end of added lines, in the patch and in the tree.
	StripBlanks bool
	// Diffstat makes the table of changed files for the header, from the diffs. Without it there is no new one.
	Diffstat func(diffs []byte, style Style) ([]byte, error)
}

// Style returns the way of naming files that the entry's options call for.
func (e Entry) Style() (Style, error) {
	switch {
	case slices.Contains(e.Options, "-pab"):
		return StyleAB, nil
	case e.Strip == 0:
		return StyleBare, nil
	case e.Strip == 1:
		return StyleDir, nil
	}
	const message = "Cannot refresh patches with -p%d, please specify -p0, -p1, or -pab instead"
	return "", finding.Errorf("strip-level", message, e.Strip)
}

// Refresh makes an applied patch's file say what its tracked files now hold.
func (s *Stack) Refresh(name string, options RefreshOptions) (*Rendered, error) {
	entry := s.series.Entry(name)
	if options.Format.Style == "" {
		style, err := entry.Style()
		if err != nil {
			return nil, err
		}
		options.Format.Style = style
	}
	c, err := s.Compare(Scope{Patch: name})
	switch {
	case err != nil:
		return nil, err
	case c.Shadowed && !options.Force:
		const message = "More recent patches modify files in patch %s. Enforce refresh with -f."
		return nil, finding.Errorf(finding.TagShadowed, message, s.Label(name))
	case c.Shadowed && options.StripBlanks:
		const message = "Cannot use --strip-trailing-whitespace on a patch that has shadowed files."
		return nil, finding.Errorf(finding.TagShadowed, message)
	}
	var refreshed *Rendered
	err = s.Atomically(func() error {
		refreshed, err = s.render(name, c, options)
		if err != nil {
			return err
		}
		s.series.Replace(name, name, refreshedOptions(entry, options.Format.Style))
		return s.saveRefreshed(name, refreshed, options.Backup)
	})
	return refreshed, err
}

func (s *Stack) render(name string, c *Comparison, options RefreshOptions) (*Rendered, error) {
	old, err := s.usableParts(name)
	if err != nil {
		return nil, err
	}
	rendered, err := c.render(old, options.Format)
	if err != nil {
		return nil, err
	}
	if blanks := rendered.Blanks; options.StripBlanks && blanks != nil {
		if err := s.stripBlanks(c.Changes, blanks); err != nil {
			return nil, err
		}
		rendered, err = c.render(old, options.Format)
		if err != nil {
			return nil, err
		}
		rendered.Blanks, rendered.Empty = blanks, false // there were changes, even if only those blanks
	}
	if options.Diffstat != nil {
		diffs := rendered.Text[len(old.Header):]
		table, err := options.Diffstat(diffs, options.Format.Style)
		if err != nil {
			return nil, err
		}
		rendered.Text = append(withDiffstat(old.Header, table), diffs...)
	}
	return rendered, nil
}

// usableParts returns the old patch for its header and prose. Where a refresh must drop parts of it that no .rej
// file holds, because they are damaged, binary or for a missing file, the whole text is rescued.
func (s *Stack) usableParts(name string) (*patches.Patch, error) {
	p, err := s.Patch(name)
	if p == nil {
		return nil, err
	}
	strip := s.series.Entry(name).Strip
	unapplied := func(f *patches.File) bool { return f.Binary || !s.Tracks(name, path.Clean(f.Target(strip))) }
	if err == nil && (!s.NeedsRefresh(name) || !slices.ContainsFunc(p.Files, unapplied)) {
		return p, nil
	}
	usable := *p
	if err != nil {
		usable.Trailer = nil
	}
	rescue := s.tree.NewRescue()
	s.notes = append(s.notes, finding.Warnf(finding.TagPatchKept,
		"Parts of patch %s were not applied; its old text is kept in %s", s.Label(name), rescue.Dir))
	return &usable, rescue.Write("patch", p.Bytes())
}

func (s *Stack) stripBlanks(changes []patches.Change, blanks []TrailingBlanks) error {
	lines := map[string][]int{}
	for _, b := range blanks {
		lines[b.File] = b.Lines
	}
	for i, c := range changes {
		if lines[c.Name] == nil {
			continue
		}
		changes[i].New = &patches.Blob{Data: StripTrailingBlanks(c.New.Data, lines[c.Name]), Mode: c.New.Mode}
		if err := s.tree.Save(c.Name, changes[i].New.Data); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stack) saveRefreshed(name string, refreshed *Rendered, backup bool) error {
	old, err := s.ReadPatch(name)
	if err != nil {
		return err
	}
	refreshed.Unchanged = s.HasPatch(name) && bytes.Equal(old, refreshed.Text)
	if err := s.tree.Remove(s.pc(name + refreshSuffix)); err != nil || refreshed.Unchanged {
		return err
	}
	if backup {
		if err := s.BackUpPatch(name); err != nil {
			return err
		}
	}
	return s.WritePatch(name, refreshed.Text)
}

// refreshedOptions are an entry's options for a patch that is no longer reversed, and has the given style.
func refreshedOptions(entry Entry, style Style) []string {
	if current, _ := entry.Style(); !entry.Reverse && (current == style || current == StyleDir && style == StyleAB) {
		return entry.Options
	}
	var options []string
	if style == StyleBare {
		options = []string{"-p0"}
	}
	for _, word := range entry.Options {
		stripOrReverse := plaintext.HasAnyPrefix(word, "-p", "--strip") || word == "-R" || word == "--reverse"
		if !stripOrReverse && strings.HasPrefix(word, "-") {
			options = append(options, word)
		}
	}
	return options
}

// RefreshAsFork leaves the top patch as its file has it, and makes a new top patch of the edits since.
func (s *Stack) RefreshAsFork(newName string, options RefreshOptions) (*Rendered, error) {
	if err := s.checkUnused(newName, "new"); err != nil {
		return nil, err
	}
	top := s.Top()
	pending, err := s.Compare(Scope{Patch: top, Pending: true})
	if err != nil {
		return nil, err
	}
	edits := slices.DeleteFunc(pending.Changes, func(c patches.Change) bool { return c.Old.Equal(c.New) })
	if len(edits) == 0 {
		return nil, finding.Errorf("nothing-to-refresh", "Nothing in patch %s", s.Label(newName))
	}
	if options.Format.Style == "" {
		options.Format.Style, err = s.series.Entry(top).Style()
		if err != nil {
			return nil, err
		}
	}
	var refreshed *Rendered
	err = s.Atomically(func() error {
		if err := s.New(newName, nil); err != nil {
			return err
		}
		if err := s.recordBackups(newName, edits); err != nil {
			return err
		}
		refreshed, err = s.Refresh(newName, options)
		return err
	})
	return refreshed, err
}

// recordBackups gives a patch the old sides of changes as its backups.
func (s *Stack) recordBackups(patch string, changes []patches.Change) error {
	for _, c := range changes {
		if err := s.recordBackup(patch, c.Name, c.Old); err != nil {
			return err
		}
	}
	return nil
}
