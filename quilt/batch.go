package quilt

import (
	"sync"

	"github.com/gpudeb/gpudeb/internal/parallel"
)

const (
	batchSize   = 256      // how many patches are prepared at once, on all processors
	batchMemory = 64 << 20 // preparing stops at half of this many bytes, and all of it calls for a commit
)

// Run is a number of pushes or pops. To bound its memory, a long run commits now and then, between two patches.
type Run struct {
	Count int
	// Commit, if set, is called in place of [Stack.Commit]. One that does nothing keeps the whole run in memory.
	// A read-only Stack commits nothing.
	Commit func() error
}

// PushMany calls Push run.Count times, but faster. each, if set, is given every outcome and returns the error to go by.
func (s *Stack) PushMany(run Run, options PushOptions, each func(*Pushed, error) error) error {
	return s.inBatches(run, s.readAhead, func() error {
		pushed, err := s.Push(options)
		if each == nil {
			return err
		}
		return each(pushed, err)
	})
}

// PopMany calls Pop run.Count times, but faster. each, if set, is told of every patch, and must not change the Stack.
func (s *Stack) PopMany(run Run, options PopOptions, each func(*Popped)) error {
	var unedited []bool // by distance from the top
	check := func(count int) {
		unedited = make([]bool, count)
		s.whileThereIsRoom(min(count, len(s.applied)), func(depth int) {
			i := len(s.applied) - 1 - depth
			if compressorOf(s.applied[i]) != nil {
				return
			}
			var parsing sync.WaitGroup
			parsing.Go(func() { _, _ = s.Patch(s.applied[i]) })
			files, _ := s.backups(s.applied[i])
			s.whileThereIsRoom(2*len(files), func(n int) { _, _ = s.fileAt(i+n%2, files[n/2]) }) // before and after
			parsing.Wait()
			edited, err := s.editsTo(i)
			unedited[depth] = err == nil && len(edited) == 0
		})
	}
	return s.inBatches(run, check, func() error {
		popped, err := s.pop(options, unedited[0])
		unedited = unedited[1:]
		if err == nil && each != nil {
			each(popped)
		}
		return err
	})
}

// inBatches takes the run's steps. Before each batch it calls prepare, which may leave any of its work to the steps.
// It does so for compressed patches, as it cannot know their size beforehand.
func (s *Stack) inBatches(run Run, prepare func(count int), step func() error) error {
	if run.Commit == nil {
		run.Commit = s.Commit
	}
	prepared := 0
	for left := run.Count; left > 0; left-- {
		if s.tree.Held()+s.unpacked.Load() > batchMemory && !s.options.ReadOnly {
			if err := run.Commit(); err != nil {
				return err
			}
			prepared = 0 // the next commit can only guard files that are read after this one
		}
		if prepared == 0 {
			prepared = min(left, batchSize)
			prepare(prepared)
		}
		if err := step(); err != nil {
			return err
		}
		prepared--
	}
	return nil
}

// whileThereIsRoom does count jobs on all processors, or as many as memory allows.
func (s *Stack) whileThereIsRoom(count int, job func(int)) {
	_ = parallel.Times(count, func(i int) error {
		if s.tree.Held() < batchMemory/2 {
			job(i)
		}
		return nil
	})
}

// readAhead brings the next patches and their files into memory. What fails here fails again in Push, which reports it.
func (s *Stack) readAhead(count int) {
	entries := s.Unapplied()[:min(count, len(s.Unapplied()))]
	s.whileThereIsRoom(len(entries), func(i int) {
		if compressorOf(entries[i].Name) != nil {
			return
		}
		files, _ := s.namedFiles(entries[i])
		s.whileThereIsRoom(len(files), func(n int) { _, _ = s.tree.Read(files[n]) })
	})
}
