package quilt

import (
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// trackers indexes the files of the first applied patches, so that looking through a deep stack is not quadratic.
type trackers struct {
	mu        sync.Mutex
	count     int
	indexed   map[string]bool  // by patch
	positions map[string][]int // by file
}

// forget is called when a patch's backups change.
func (t *trackers) forget(patch string) {
	if t.indexed[patch] {
		t.count = 0
	}
}

// nextTracker returns the first applied patch from position n on that tracks file, or "".
func (s *Stack) nextTracker(n int, file string) string {
	const shallow = 32
	if len(s.applied)-n > shallow && s.indexTrackers() == nil {
		positions := s.trackers.positions[file]
		if i, _ := slices.BinarySearch(positions, n); i < len(positions) {
			return s.applied[positions[i]]
		}
		return ""
	}
	for _, patch := range s.applied[n:] {
		if s.Tracks(patch, file) {
			return patch
		}
	}
	return ""
}

func (s *Stack) indexTrackers() error {
	t := &s.trackers
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count == 0 || t.count > len(s.applied) {
		t.count, t.indexed, t.positions = 0, map[string]bool{}, map[string][]int{}
	}
	for i := t.count; i < len(s.applied); i++ {
		files, err := s.backups(s.applied[i])
		if err != nil {
			return err
		}
		for _, file := range files {
			t.positions[file] = append(t.positions[file], i)
		}
		t.count, t.indexed[s.applied[i]] = i+1, true
	}
	return nil
}

// fileAt returns a file as it is with only the first n patches applied.
func (s *Stack) fileAt(n int, file string) (*stage.File, error) {
	if patch := s.nextTracker(n, file); patch != "" {
		return s.original(patch, file)
	}
	found, err := s.tree.Read(file)
	return found, inputError(err)
}

// At is the tree as it is with only the first n of the applied patches.
func (s *Stack) At(n int) patches.Tree {
	return patches.TreeFunc(func(file string) (*patches.Blob, error) {
		found, err := s.fileAt(n, file)
		return blob(found), err
	})
}

// Before returns a file as it was before an applied patch, or nil if it did not exist.
func (s *Stack) Before(patch, file string) (*patches.Blob, error) { return s.beside(patch, 0, file) }

// After returns a file as an applied patch leaves it, with the edits that are not yet refreshed.
func (s *Stack) After(patch, file string) (*patches.Blob, error) { return s.beside(patch, 1, file) }

func (s *Stack) beside(patch string, offset int, file string) (*patches.Blob, error) {
	i, err := s.position(patch)
	if err != nil {
		return nil, err
	}
	return s.At(i + offset).Read(file)
}
