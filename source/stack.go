package source

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
)

// This file has what pick and rebase both do to a tree's stack.

// RequirePatchable fails, saying that what needs it, unless the tree at root has a series and files to apply it to.
func RequirePatchable(root, what string) error {
	switch format, err := Format(root); {
	case err != nil:
		return err
	case format != FormatQuilt:
		return NeedsQuiltFormat(what, format)
	case !HasUpstream(root):
		return finding.Errorf("no-upstream-files", "this tree holds only debian/, and %s needs upstream's files too", what).
			Remedyf("to unpack them here: origtargz --unpack")
	}
	return nil
}

// ReadChangelog reads the changelog as the stack's session has it.
func ReadChangelog(s *quilt.Stack) (*changelog.File, error) {
	text, err := s.Load(changelogFile)
	if err != nil {
		return nil, err
	}
	if text == nil {
		return nil, finding.Errorf("no-changelog", "the file is missing").At(changelogFile, 0)
	}
	return changelog.Parse(changelogFile, text)
}

// RecordChanges gives the changelog the lines that its newest entry lacks, in a new entry if that one is released.
func RecordChanges(s *quilt.Stack, log *changelog.File, lines []string, author string, now time.Time) (err error) {
	for _, line := range lines {
		if top := log.Top(); top.Distribution == changelog.Unreleased && slices.Contains(top.Changes, "  * "+line) {
			continue
		}
		log, err = log.Record(line, author, cmp.Or(now, time.Now()))
		if err != nil {
			return err
		}
	}
	return s.Save(changelogFile, log.Bytes())
}

// PushAll applies the rest of the series in memory, as quilt would, and returns what each patch did.
func PushAll(s *quilt.Stack) (all []*quilt.Pushed, err error) {
	run := quilt.Run{Count: len(s.Unapplied()), Commit: func() error { return nil }}
	err = s.PushMany(run, quilt.PushOptions{Fuzz: quilt.DefaultFuzz}, func(p *quilt.Pushed, err error) error {
		all = append(all, p)
		return err
	})
	return all, err
}

// PopTo takes patches off in memory until count are left.
func PopTo(s *quilt.Stack, count int) error {
	run := quilt.Run{Count: max(0, len(s.Applied())-count), Commit: func() error { return nil }}
	return s.PopMany(run, quilt.PopOptions{}, nil)
}

// RemovePC leaves the files as they are, with no record of which patches they hold, as a git checkout has them.
func RemovePC(s *quilt.Stack) error {
	for s.Top() != "" {
		s.Forget()
	}
	return stage.Of(s).Remove(s.PCDir())
}

// Accepts reports whether dpkg-source has no objection to a patch's text.
func Accepts(text []byte) bool {
	p, err := patches.Parse("", text)
	return err == nil && len(p.Files) > 0 && Objections(p) == nil
}
