package quilt

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// Scope chooses what to compare. At most one of From, Pending and Snapshot may be set.
type Scope struct {
	// Patch is the applied patch after which the new side is taken. By default the old side is just before it.
	Patch string
	// From takes the old side before this earlier patch.
	From string
	// Pending takes as the old side what the patch's file records.
	Pending bool
	// Snapshot takes the snapshot as the old side.
	Snapshot bool
	// Reverse swaps the two sides.
	Reverse bool
	// Only limits the files, if it is not nil.
	Only []string
}

// Comparison is the two sides of a Scope.
type Comparison struct {
	// Changes has the files in the order that the patches have them, and then the rest sorted. Some may be unchanged.
	Changes []patches.Change
	// Shadowed says that later patches track some of the files.
	Shadowed bool

	diffs []*patches.File // the one patch's own, for their renames
	strip int
	times map[string][2]time.Time
}

// Compare reads both sides of each file in scope.
func (s *Stack) Compare(scope Scope) (*Comparison, error) {
	last, err := s.position(scope.Patch)
	if err != nil {
		return nil, err
	}
	among, oldSide, err := s.oldSide(scope, last)
	if err != nil {
		return nil, err
	}
	files, err := s.orderedFiles(among)
	if err != nil {
		return nil, err
	}
	c := &Comparison{strip: s.series.Entry(scope.Patch).Strip, times: map[string][2]time.Time{}}
	if p, _ := s.Patch(scope.Patch); p != nil && len(among) == 1 && !scope.Pending && !scope.Reverse {
		c.diffs = p.Files
	}
	for _, file := range files {
		if scope.Only != nil && !slices.Contains(scope.Only, file) {
			continue
		}
		before, err := oldSide(file)
		if err != nil {
			return nil, diffFailed(file, err)
		}
		after, err := s.fileAt(last+1, file)
		if err != nil {
			return nil, diffFailed(file, err)
		}
		if after != nil && after.Mode.IsDir() {
			after = nil
		}
		if scope.Reverse {
			before, after = after, before
		}
		later, _ := s.nextTracker(last+1, file) // fileAt has met any error
		c.Shadowed = c.Shadowed || later != ""
		c.Changes = append(c.Changes, patches.Change{Name: file, Old: blob(before), New: blob(after)})
		c.times[file] = [2]time.Time{modTime(before), modTime(after)}
	}
	return c, nil
}

// oldSide returns the patches whose files are compared, and where the old side of each is found.
func (s *Stack) oldSide(scope Scope, last int) ([]string, func(file string) (*stage.File, error), error) {
	switch {
	case scope.Snapshot:
		if !s.exists(s.pc(snapshotDir)) {
			return nil, nil, finding.Errorf("no-snapshot", "No snapshot to diff against")
		}
		among := append([]string{snapshotDir}, s.applied[:last+1]...)
		return among, func(file string) (*stage.File, error) {
			if s.Tracks(snapshotDir, file) {
				return s.original(snapshotDir, file)
			}
			return s.fileAt(0, file)
		}, nil
	case scope.Pending:
		recorded, err := s.recorded(last)
		return s.applied[last : last+1], func(file string) (*stage.File, error) {
			contents, err := recorded.Read(file)
			if contents == nil {
				return nil, err
			}
			return &stage.File{Data: contents.Data, Mode: contents.Mode}, err
		}, err
	}
	first, err := s.position(cmp.Or(scope.From, scope.Patch))
	if err != nil {
		return nil, nil, err
	}
	if first > last {
		const message = "Patch %s not applied before patch %s"
		return nil, nil, finding.Errorf("not-applied", message, s.Label(scope.From), s.Label(scope.Patch))
	}
	return s.applied[first : last+1], func(file string) (*stage.File, error) { return s.fileAt(first, file) }, nil
}

// orderedFiles lists each patch's tracked files once: those in its file in that order, and then the others.
func (s *Stack) orderedFiles(among []string) ([]string, error) {
	var ordered []string
	seen := map[string]bool{}
	for _, patch := range among {
		tracked, err := s.backups(patch)
		if err != nil {
			return nil, err
		}
		named, _ := s.namedFiles(s.series.Entry(patch))
		for _, file := range append(named, tracked...) {
			if _, found := slices.BinarySearch(tracked, file); found && !seen[file] {
				ordered, seen[file] = append(ordered, file), true
			}
		}
	}
	return ordered, nil
}

func modTime(file *stage.File) time.Time {
	if file == nil {
		return time.Time{}
	}
	return file.ModTime
}

// diffFailed is quilt's message, after that of GNU diff.
func diffFailed(file string, cause error) error {
	const message = "Diff failed on file '%s', aborting"
	switch {
	case cause == nil:
		return finding.Errorf(finding.TagBinaryFile, message, file).
			Remedyf("a patch cannot hold a binary file: ship it under debian/, and list it in debian/source/include-binaries")
	case errors.Is(cause, fs.ErrPermission):
		return finding.Errorf("diff-failed", "diff: %s: Permission denied\n"+message, file, file)
	}
	return finding.Errorf("diff-failed", "%v\n"+message, cause, file)
}

// Diff prints the changes alone, without a header. With an error, it has the text up to the fault.
func (c *Comparison) Diff(format Format) (*Rendered, error) {
	r := renderer{Format: format, Comparison: c}
	return r.writeAll(c.diffs)
}
