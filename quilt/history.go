package quilt

import (
	"sort"
	"sync"

	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// trackers indexes the files of the topmost applied patches, so that looking through a deep stack is not quadratic.
type trackers struct {
	mu        sync.Mutex
	count     int              // how many patches, from the top
	positions map[string][]int // by file, from the top down
}

// forget is called when the applied patches or their backups change.
func (t *trackers) forget() { t.count, t.positions = 0, nil }

// nextTracker returns the first applied patch from position n on that tracks file, or "".
func (s *Stack) nextTracker(n int, file string) (string, error) {
	t := &s.trackers
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.positions == nil {
		t.positions = map[string][]int{}
	}
	for i := len(s.applied) - 1 - t.count; i >= n; i-- {
		files, err := s.backups(s.applied[i])
		if err != nil {
			return "", err
		}
		for _, name := range files {
			t.positions[name] = append(t.positions[name], i)
		}
		t.count++
	}
	positions := t.positions[file]
	if later := sort.Search(len(positions), func(i int) bool { return positions[i] < n }); later > 0 {
		return s.applied[positions[later-1]], nil
	}
	return "", nil
}

// fileAt returns a file as it is with only the first n patches applied.
func (s *Stack) fileAt(n int, file string) (*stage.File, error) {
	patch, err := s.nextTracker(n, file)
	if err != nil {
		return nil, err
	}
	if patch != "" {
		return s.original(patch, file)
	}
	return s.tree.Read(file)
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
