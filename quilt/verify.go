package quilt

// Before many pops, this file checks on all processors that their files have no edits. It reads each
// version of a file once and keeps none. What it cannot vouch for, Pop looks at itself.

import (
	"cmp"
	"path"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches"
)

// verification is what was found of one applied patch.
type verification struct {
	name    string
	size    int64
	options patches.Options
	patch   *patches.Patch // nil unless each of its diffs is about one tracked file alone
	steps   []step         // in the order of the backups
}

// step is one file's way through one patch.
type step struct {
	of            *verification
	file          string
	diffs         []*patches.File
	before, after stage.Version
	clean         bool // the diffs make after from before
}

// workspace is the memory in which one processor checks file after file.
type workspace struct {
	scratch      *patches.Scratch
	newer, older []byte
}

// newWorkspace has room for nearly any source file.
func newWorkspace() *workspace {
	const room = 256 << 10
	return &workspace{patches.NewScratch(room), make([]byte, room), make([]byte, room)}
}

// ReadAheadToPop prepares the next count pops.
func (s *Stack) ReadAheadToPop(count int) {
	s.tree.Preload(s.options.PC)
	checks := s.startVerifications(s.applied[max(0, len(s.applied)-count):])
	// One large patch, such as an import of upstream's stable branch, should not be the last to start.
	bySize := slices.SortedFunc(slices.Values(checks), func(a, b *verification) int { return cmp.Compare(b.size, a.size) })
	if parallel.Each(bySize, s.findSteps) != nil {
		s.verified = nil
		return
	}
	workspaces := sync.Pool{New: func() any { return newWorkspace() }}
	_ = parallel.Each(histories(checks), func(history []*step) error {
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		s.verifyHistory(history, w)
		return nil
	})
}

func (s *Stack) startVerifications(names []string) (checks []*verification) {
	s.verified = map[string]*verification{}
	for _, name := range names {
		v := &verification{name: name, options: Entry{}.patchOptions(s.options.Patch)}
		if file, _ := s.tree.Stat(s.PatchFile(name)); file != nil {
			v.size = file.Size
		}
		s.verified[name], checks = v, append(checks, v)
	}
	for _, entry := range slices.Backward(s.series.Entries) {
		if v := s.verified[entry.Name]; v != nil {
			v.options = entry.patchOptions(s.options.Patch)
		}
	}
	return checks
}

// findSteps lists a patch's backups, and gives each its diffs.
func (s *Stack) findSteps(v *verification) error {
	files, err := s.backups(v.name)
	if err != nil {
		return err
	}
	v.options.Fuzz, v.options.Merge, v.options.Guess = DefaultFuzz, patches.NoMerge, true // as recorded tries first
	v.steps = make([]step, len(files))
	for i, file := range files {
		v.steps[i] = step{of: v, file: file}
	}
	if !s.mayReadAhead(v.name) {
		return nil
	}
	if p, err := s.Patch(v.name); err == nil && v.distribute(p, files) {
		v.patch = p
	}
	return nil
}

func (v *verification) distribute(p *patches.Patch, files []string) bool {
	for _, f := range p.Files {
		i, tracked := slices.BinarySearch(files, path.Clean(f.Target(v.options.Strip)))
		if !tracked || f.Rename || f.Copy {
			return false
		}
		v.steps[i].diffs = append(v.steps[i].diffs, f)
	}
	return true
}

// histories groups the steps by file, each from the top of the stack down.
func histories(checks []*verification) (all [][]*step) {
	index := map[string]int{}
	for _, v := range slices.Backward(checks) {
		for i := range v.steps {
			step := &v.steps[i]
			if _, known := index[step.file]; !known {
				index[step.file], all = len(all), append(all, nil)
			}
			all[index[step.file]] = append(all[index[step.file]], step)
		}
	}
	return all
}

// verifyHistory stops at a version that it cannot read.
func (s *Stack) verifyHistory(history []*step, w *workspace) {
	file := history[0].file
	newer, version, err := s.tree.Peek(file, w.newer)
	if err != nil {
		return
	}
	for _, step := range history {
		v := step.of
		older, backup, err := s.tree.Peek(s.backupOf(v.name, file), w.older)
		if err != nil {
			return
		}
		if older, err = s.unlessAbsent(v.name, file, older); err != nil {
			return
		}
		step.before, step.after = backup, version
		if v.patch != nil {
			want, ok := w.scratch.Apply(step.diffs, file, blob(older), v.options)
			contents, mode := differences(want, blob(newer))
			step.clean = ok && !contents && !mode
		}
		if newer, version = older, backup; older == nil {
			version = stage.Version{} // the pop will remove the file
		}
		w.newer, w.older = w.older, w.newer
	}
}

// isVerified reports whether the top patch was found to account for all its files,
// and they and it are still what they were then.
func (s *Stack) isVerified(files []string) bool {
	v := s.verified[s.Top()]
	if v == nil || v.patch == nil {
		return false
	}
	is := func(name string, then stage.Version) bool {
		now, err := s.tree.Version(name)
		return err == nil && now == then
	}
	p, _ := s.Patch(v.name)
	return p == v.patch && slices.EqualFunc(v.steps, files, func(step step, file string) bool {
		return step.file == file && step.clean && is(file, step.after) && is(s.backupOf(v.name, file), step.before)
	})
}
