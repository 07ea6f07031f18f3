package repo

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lock"
	"github.com/gpudeb/gpudeb/internal/tool"
	"golang.org/x/sys/unix"
)

// The names in a suite's pending directory, which holds the change that is under way.
const (
	journalName = "journal" // the files of the pool that the change adds or takes out
	nextName    = "next"    // what dists/CODENAME will be
	formerName  = "former"  // what it was, on a file system that cannot exchange two directories
)

func (s *suite) pending(name ...string) string {
	return filepath.Join(s.Dir, ".pending-"+s.codename, filepath.Join(name...))
}

// change lets edit change a suite's entries, and commits them.
func (r Repository) change(ctx context.Context, codename string, edit func(*suite) error) error {
	if err := os.MkdirAll(filepath.Join(r.Dir, "dists"), 0o755); err != nil {
		return err
	}
	release, err := lock.Wait(ctx, filepath.Join(r.Dir, ".lock"), lock.Exclusive, nil)
	if err != nil {
		return err
	}
	defer release()
	s := &suite{Repository: r, codename: codename}
	if err := s.settle(); err != nil {
		return err
	}
	defer s.settle() //nolint:errcheck // what it leaves is unlisted, and the next change tries again
	if err := r.Check(codename); err != nil {
		return err
	}
	before := s.indexes()
	if err := s.mend(ctx); err != nil {
		return err
	}
	if err := edit(s); err != nil {
		return err
	}
	isSound := files.Exists(s.dist()) && !slices.ContainsFunc(s.oldDatabases(), files.Exists)
	if isSound && r.Key == "" && maps.EqualFunc(before, s.indexes(), bytes.Equal) {
		return nil
	}
	return s.commit(ctx)
}

// journal notes the files of the pool that are about to come or go, so that settle can find them.
func (s *suite) journal(names []string) error {
	return write(s.pending(journalName), []byte(strings.Join(names, "\n")))
}

// settle reads the indexes, and ends the last change, however far it came: those of its files that the indexes do
// not list are removed.
func (s *suite) settle() error {
	if files.Exists(s.pending(formerName)) && !files.Exists(s.dist()) {
		if err := os.Rename(s.pending(formerName), s.dist()); err != nil {
			return err
		}
	}
	if err := s.read(); err != nil {
		return err
	}
	journal, _ := os.ReadFile(s.pending(journalName)) // there is none unless a change has begun
	published := s.files()
	for name := range strings.SplitSeq(string(journal), "\n") {
		if _, listed := published[name]; !listed && filepath.IsLocal(name) {
			_ = os.Remove(filepath.Join(s.Dir, name))
			_ = os.Remove(filepath.Join(s.Dir, filepath.Dir(name))) // only if it is empty
		}
	}
	return os.RemoveAll(s.pending())
}

// commit writes the suite's new directory, and puts it in the place of the old one.
func (s *suite) commit(ctx context.Context) error {
	next := s.pending(nextName)
	if files.Exists(s.dist()) { // it may hold files of the user's
		if err := files.CopyTree(ctx, s.dist(), next, nil); err != nil {
			return err
		}
	}
	for name, text := range s.indexes() {
		if err := write(filepath.Join(next, name), text); err != nil {
			return err
		}
	}
	if err := s.writeRelease(ctx, next); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.exchange(next); err != nil {
		return err
	}
	for _, database := range s.oldDatabases() {
		_ = os.Remove(database)
	}
	return nil
}

func (s *suite) writeRelease(ctx context.Context, dir string) error {
	release, err := s.release(ctx, dir)
	if err != nil {
		return err
	}
	if err := write(filepath.Join(dir, "Release"), release); err != nil || s.Key == "" {
		return err
	}
	signed, err := tool.Gpg.Filter(ctx, release, "--local-user", s.Key, "--clearsign")
	if err != nil {
		return err
	}
	return write(filepath.Join(dir, "InRelease"), signed)
}

func (s *suite) exchange(next string) error {
	if files.Exists(s.dist()) {
		err := unix.Renameat2(unix.AT_FDCWD, next, unix.AT_FDCWD, s.dist(), unix.RENAME_EXCHANGE)
		if !errors.Is(err, unix.EINVAL) { // NFS cannot
			return os.NewSyscallError("replacing "+s.dist(), err)
		}
		if err := os.Rename(s.dist(), s.pending(formerName)); err != nil {
			return err
		}
	}
	return os.Rename(next, s.dist())
}

func write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
