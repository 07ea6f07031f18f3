package carry

import (
	"bytes"
	"maps"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/patches"
)

const (
	shortestLine = 8 // shorter lines are everywhere
	mostHolders  = 8 // a line that more files have says nothing
)

// changedLines calls visit with the keys on both sides of each edit, the old side with its context.
func changedLines(changes []patches.Change, visit func(before, added [][]byte)) {
	for _, c := range changes {
		base, theirs := patches.SplitLines(c.Old.Content()), patches.SplitLines(c.New.Content())
		for _, e := range patches.Edits(base, theirs) {
			before := base[max(0, e.Old-contextLines):min(len(base), e.OldEnd+contextLines)]
			visit(keysOf(before), keysOf(theirs[e.New:e.NewEnd]))
		}
	}
}

// searchLines finds the holders of the lines around each edit, and of all lines of the files that are gone.
func (s *Survey) searchLines() error {
	if s.Holders != nil {
		return nil
	}
	wanted := map[string]bool{}
	want := func(lists ...[][]byte) {
		for _, key := range slices.Concat(lists...) {
			if len(key) >= shortestLine && hasWord(key) {
				wanted[string(key)] = true
			}
		}
	}
	changes := slices.Concat(s.series...)
	changedLines(changes, func(before, added [][]byte) { want(before, added) })
	for _, c := range changes {
		if blob, err := s.new.Read(c.Name); err != nil {
			return err
		} else if blob == nil {
			want(newText(c.Old.Content()).keys)
		}
	}
	var mu sync.Mutex
	s.Holders = map[string][]string{}
	return s.new.Scan(func(name string, data []byte) {
		here := map[string]bool{}
		if !patches.IsBinary(data) {
			for line := range bytes.Lines(data) {
				if key := bytes.TrimSpace(line); wanted[string(key)] {
					here[string(key)] = true
				}
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for key := range here {
			if len(s.Holders[key]) <= mostHolders {
				s.Holders[key] = append(s.Holders[key], name)
			}
		}
		s.Files = append(s.Files, name)
	})
}

// addedNames returns the names in the lines that some changes add.
func addedNames(changes []patches.Change) (list []string) {
	changedLines(changes, func(_, added [][]byte) {
		for name := range names(added) {
			list = append(list, string(name))
		}
	})
	return list
}

// searchNames says of each wanted name whether the release's code has it.
func searchNames(r Release, wanted []string) (map[string]bool, error) {
	found := make(map[string]bool, len(wanted))
	for _, name := range wanted {
		found[name] = false
	}
	lookup := maps.Clone(found)
	var mu sync.Mutex
	return found, r.Scan(func(name string, data []byte) {
		if !isCode(name) || patches.IsBinary(data) {
			return
		}
		here := map[string]bool{}
		for token := range tokens(data) {
			if len(token) < shortestName {
				continue
			}
			if _, isWanted := lookup[string(token)]; isWanted && !here[string(token)] {
				here[string(token)] = true
			}
		}
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(found, here)
	})
}
