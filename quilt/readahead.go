package quilt

// Reading ahead does, on all processors, work that Push would do one patch at a time.
// It changes no result: what goes wrong here goes wrong again there, and is reported then.

import (
	"slices"

	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/internal/slab"
	"github.com/gpudeb/gpudeb/patches"
)

// readAheadLimit stops the reading of files once so many bytes are in memory.
const readAheadLimit = 64 << 20

// manyFiles is the number past which one patch's files are worth reading on all processors.
const manyFiles = 16

// manyPatches is the number from which pushes fill huge pages.
const manyPatches = 32

// mayReadAhead leaves out compressed patches, whose size the limit would not see.
func (s *Stack) mayReadAhead(patch string) bool {
	return s.tree.Held() < readAheadLimit && compressorOf(patch) == nil
}

// attempt is the result of a patch on the files that it read, good for as long as those are the same.
type attempt struct {
	options patches.Options
	inputs  patches.MapTree
	result  *patches.Result
}

// ReadAheadToPush prepares the next count pushes. It gains most if they have the fuzz of Options.Patch.
func (s *Stack) ReadAheadToPush(count int) {
	s.tree.Preload(s.options.PC)
	entries := s.Unapplied()[:min(count, len(s.Unapplied()))]
	if len(entries) >= manyPatches && s.tree.Memory == nil {
		s.tree.Memory = slab.OfHugePages()
	}
	_ = parallel.Each(entries, func(entry Entry) error {
		if s.mayReadAhead(entry.Name) {
			_, _ = s.Patch(entry.Name)
		}
		return nil
	})
	var jobs []func()
	touched := map[string]bool{}
	for _, entry := range entries {
		cached, ok := s.parsed.Load(entry.Name)
		if !ok || cached.(*parsedPatch).err != nil {
			continue
		}
		p := cached.(*parsedPatch).patch
		files := namedFiles(p, entry.Strip)
		independent := !slices.ContainsFunc(files, func(file string) bool { return touched[file] })
		if independent {
			jobs = append(jobs, func() { s.attempt(p, s.applyOptions(entry, PushOptions{Fuzz: s.options.Patch.Fuzz})) })
		}
		for _, file := range slices.Backward(files) { // the attempt starts at the other end
			if (!independent || len(files) > manyFiles) && !touched[file] {
				jobs = append(jobs, func() { _, _ = s.tree.Read(file) })
			}
			touched[file] = true
		}
	}
	_ = parallel.Each(jobs, func(job func()) error {
		if s.tree.Held() < readAheadLimit {
			job()
		}
		return nil
	})
}

func (s *Stack) attempt(p *patches.Patch, options patches.Options) {
	inputs := patches.MapTree{}
	result, err := patches.Apply(p, patches.TreeFunc(func(name string) (blob *patches.Blob, err error) {
		inputs[name], err = s.Read(name)
		return inputs[name], err
	}), options)
	if err == nil {
		s.attempts.Store(p, &attempt{options, inputs, result})
	}
}

// apply is patches.Apply on the tree, unless an attempt has the answer.
func (s *Stack) apply(p *patches.Patch, options patches.Options) (*patches.Result, error) {
	stored, ok := s.attempts.LoadAndDelete(p)
	if !ok || stored.(*attempt).options != options {
		return patches.Apply(p, s, options)
	}
	for name, then := range stored.(*attempt).inputs {
		if now, err := s.Read(name); err != nil || !now.Equal(then) || now != nil && now.Mode != then.Mode {
			return patches.Apply(p, s, options)
		}
	}
	return stored.(*attempt).result, nil
}
