package rebase

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
	"golang.org/x/sys/unix"
)

// stop leaves the top patch to a person.
func (n *session) stop(report *Report) error {
	report.Waiting = n.state.waiting().Name
	markers, err := n.markers(report.Waiting)
	if err != nil {
		return err
	}
	for _, marker := range markers {
		report.Marked = append(report.Marked, marker.File)
	}
	if err := errors.Join(n.rememberTouched(), n.storeOld()); err != nil {
		return err
	}
	if n.study.extent() != n.studied.extent() {
		if err := store(stage.Of(n.stack), studyFile, n.study); err != nil {
			return err
		}
	}
	return n.save()
}

// markers finds the first conflict marker in each of an applied patch's files that had none before.
func (n *session) markers(patch string) (found finding.List, err error) {
	changes, err := n.changesOf(patch)
	for _, c := range changes {
		number := 0
		for line := range bytes.Lines(c.New.Content()) {
			number++
			if plaintext.HasAnyPrefix(line, "<<<<<<< ", "||||||| ", ">>>>>>> ") && !bytes.Contains(c.Old.Content(), line) {
				found = append(found, finding.Errorf("conflict-markers", "a conflict marker is still there").At(c.Name, number).
					Remedyf("keep the lines that you want, remove the markers, and run: gpudeb rebase --continue"))
				break
			}
		}
	}
	return found, err
}

// settle acts on a person's choice for the waiting patch. They may have popped, replaced or deleted it.
func (n *session) settle(ctx context.Context, choice Choice) (err error) {
	s, outcome := n.stack, n.state.waiting()
	p := n.old.patches[len(n.state.Patches)-1]
	written, _ := s.ReadPatch(p.Name)
	switch {
	case s.Series().Index(p.Name) < 0:
		choice = Dropped
	case s.Top() != p.Name && s.Next() != p.Name:
		return n.outOfStep(p, "top")
	case choice == Kept:
		choice, err = n.keep(p)
	default:
		err = n.drop(p)
	}
	if err != nil {
		return err
	}
	outcome.Choice = choice
	if choice == Kept {
		if err := n.warnOfUntrackedEdits(ctx, p.Name); err != nil {
			return err
		}
	}
	if now, _ := s.ReadPatch(p.Name); bytes.Equal(written, now) || bytes.Equal(written, p.text) {
		return nil
	}
	rescue, file := stage.Of(s).NewRescue(), s.PatchFile(p.Name)
	n.notes = append(n.notes, finding.Infof(finding.TagEditsKept, "your version of %s is kept in %s", file, rescue.Dir))
	return rescue.Write(file, written)
}

func (n *session) keep(p oldPatch) (Choice, error) {
	s := n.stack
	if s.Next() == p.Name {
		if _, err := s.Push(quilt.PushOptions{Fuzz: quilt.DefaultFuzz}); err != nil {
			return "", err
		}
	}
	if markers, err := n.markers(p.Name); err != nil || markers != nil {
		return "", errors.Join(err, markers.Err())
	}
	files, err := s.Files(p.Name)
	if err != nil {
		return "", err
	}
	n.buildOn(files)
	refreshed, err := s.Refresh(p.Name, quilt.RefreshOptions{Format: p.format()})
	if err != nil {
		return "", err
	}
	n.notes = append(n.notes, refreshed.Warnings...)
	if !refreshed.Empty {
		return Kept, nil
	}
	if err := source.PopTo(s, len(s.Applied())-1); err != nil {
		return "", err
	}
	return Dropped, n.remove(p)
}

// drop takes a patch off and out. Popping by force keeps a copy of its files, which only a person's edits deserve.
func (n *session) drop(p oldPatch) error {
	s, patch := n.stack, p.Name
	if s.Top() == patch {
		if err := n.emptyIfUntouched(patch); err != nil {
			return err
		}
		if _, err := s.Pop(quilt.PopOptions{Force: true}); err != nil {
			return err
		}
	}
	return n.remove(p)
}

// buildOn notes that the rebase goes on from some files as the disk has them, and reports whether it left them so.
func (n *session) buildOn(names []string) (untouched bool) {
	untouched = true
	for _, name := range names {
		sum, _ := sumOfFile(filepath.Join(n.root, name))
		untouched = n.inventory.noteFound(name, sum) && untouched
	}
	return untouched
}

// emptyIfUntouched takes back the changes of the top patch, if its files are as the rebase left them.
func (n *session) emptyIfUntouched(patch string) error {
	files, err := n.stack.Files(patch)
	if err != nil {
		return err
	}
	untouched := n.buildOn(files)
	if !untouched {
		return nil
	}
	for _, file := range files {
		before, err := n.stack.Before(patch, file)
		if err != nil {
			return err
		}
		if err := n.stack.Write(file, before); err != nil {
			return err
		}
	}
	return n.stack.WritePatch(patch, nil)
}

// warnOfUntrackedEdits names upstream files that were edited while the rebase waited, but not added to the patch.
func (n *session) warnOfUntrackedEdits(ctx context.Context, patch string) error {
	names, err := n.writtenSinceStop(ctx)
	release := sync.OnceValue(func() sums {
		given, _ := n.sumNewRelease(ctx)
		return given
	})
	names = slices.DeleteFunc(names, func(name string) bool {
		if isPackaging(name) || n.stack.Tracks(patch, name) {
			return true
		}
		sum, _ := sumOfFile(filepath.Join(n.root, name))
		if made, known := n.inventory.Made[name]; known {
			return sum == made
		}
		return sum == directorySum || n.state.Merged == nil && sum == release()[name]
	})
	if len(names) > 0 && n.studied.Replayed != nil {
		warning := finding.Warnf("edits-in-no-patch", "%s does not record your changes to %s", patch, plaintext.Few(names))
		n.notes = append(n.notes,
			warning.Remedyf("they stay in the tree; a file must be added with gpudeb add before it is edited"))
	}
	return err
}

// writtenSinceStop lists the files whose inodes have changed while the rebase waited, save those that are as git has
// them. The time only chooses what to read for a warning; nothing is removed or kept on account of it.
func (n *session) writtenSinceStop(ctx context.Context) (names []string, err error) {
	stopped, err := os.Stat(filepath.Join(n.root, stateFile))
	if err != nil {
		return nil, err
	}
	if n.state.Merged == nil {
		var entries []files.Entry
		entries, err = files.List(n.root, n.bystanders())
		for _, e := range entries {
			names = append(names, e.Path)
		}
	} else {
		if err := n.orient(ctx); err != nil {
			return nil, err
		}
		names, err = n.checkout.Changed(ctx)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		var status unix.Stat_t
		return unix.Lstat(filepath.Join(n.root, name), &status) != nil || status.Ctim.Nano() < stopped.ModTime().UnixNano()
	}), err
}
