package carry

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/patches"
)

// Release is a whole version of the source.
type Release interface {
	patches.Tree
	// List returns the files that are worth searching. Read must be safe to call concurrently.
	List() ([]string, error)
}

// Survey knows where the lines and names of a series are in two whole releases. It searches each
// release once for the whole series, and only when a question needs that. A nil Survey knows nothing.
type Survey struct {
	old, new Release
	series   [][]patches.Change

	holders  map[string][]string // the new release's files that have a line
	oldTexts map[string]*text
	// Of the names that the series uses, those that each release has.
	oldNames, newNames map[string]bool
	// The names that patches have brought to the old release, and those that they have brought to the new.
	patchedOld, patchedNew map[string]bool
}

// NewSurvey prepares to carry a series, given as the changes of each patch, from one release to another.
func NewSurvey(from, to Release, series [][]patches.Change) *Survey {
	return &Survey{old: from, new: to, series: series, oldTexts: map[string]*text{}, patchedOld: map[string]bool{}, patchedNew: map[string]bool{}}
}

// Passed tells the survey what a patch did to the old release, and what it now does to the new one.
// The patches after it may use the names that it brings.
func (s *Survey) Passed(was, now []patches.Change) {
	for name := range addedNames(was) {
		s.patchedOld[name] = true
	}
	for name := range addedNames(now) {
		s.patchedNew[name] = true
	}
}

// changedLines calls visit with the keys on both sides of each edit, the old side with its context.
func changedLines(changes []patches.Change, visit func(before, added [][]byte)) {
	for _, c := range changes {
		base, theirs := newText(c.Old.Content()), newText(c.New.Content())
		for _, e := range patches.Edits(base.lines, theirs.lines) {
			visit(base.around(e.Old, e.OldEnd, contextLines), theirs.keys[e.New:e.NewEnd])
		}
	}
}

func addedNames(changes []patches.Change) map[string]bool {
	set := map[string]bool{}
	changedLines(changes, func(_, added [][]byte) {
		for name := range names(added) {
			set[string(name)] = true
		}
	})
	return set
}

// search calls visit, concurrently, with each text file of a release.
func search(r Release, visit func(name string, data []byte)) error {
	files, err := r.List()
	if err != nil {
		return err
	}
	return parallel.Each(files, func(name string) error {
		blob, err := r.Read(name)
		if blob != nil && blob.Mode.IsRegular() && !patches.IsBinary(blob.Data) {
			visit(name, blob.Data)
		}
		return err
	})
}

// removed reports whether a name was in base or elsewhere in the old release, and is in no code of the new.
func (s *Survey) removed(name string, base []byte) (gone bool, err error) {
	if s == nil || s.patchedNew[name] {
		return false, nil
	}
	if s.newNames == nil {
		if s.newNames, err = searchNames(s.new, addedNames(slices.Concat(s.series...))); err != nil {
			return false, err
		}
	}
	if s.newNames[name] {
		return false, nil
	}
	if s.patchedOld[name] || hasName(base, name) {
		return true, nil
	}
	if s.oldNames == nil {
		wanted := maps.Clone(s.newNames)
		maps.DeleteFunc(wanted, func(_ string, found bool) bool { return found })
		s.oldNames, err = searchNames(s.old, wanted)
	}
	return s.oldNames[name], err
}

// searchNames says of each key of wanted whether the release's code has it.
func searchNames(r Release, wanted map[string]bool) (map[string]bool, error) {
	var sieve [1 << 16]bool // spares most words the map
	slot := func(word []byte) uint16 {
		return uint16(word[0])<<9 ^ uint16(word[len(word)-1])<<4 ^ uint16(word[len(word)/2])*31 ^ uint16(len(word))<<11
	}
	found := make(map[string]bool, len(wanted))
	for name := range wanted {
		sieve[slot([]byte(name))], found[name] = true, false
	}
	var mu sync.Mutex
	return found, search(r, func(name string, data []byte) {
		if !isCode(name) {
			return
		}
		here := map[string]bool{}
		for word := range tokens(data) {
			if len(word) < 3 || !sieve[slot(word)] {
				continue
			}
			if _, ok := wanted[string(word)]; ok && !here[string(word)] {
				here[string(word)] = true
			}
		}
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(found, here)
	})
}

// searchLines fills in the holders of the lines around each edit, and of all lines of the files that are gone.
func (s *Survey) searchLines() error {
	const shortest = 8 // shorter lines are everywhere
	wanted := map[string]bool{}
	want := func(lists ...[][]byte) {
		for _, key := range slices.Concat(lists...) {
			if len(key) >= shortest && hasWord(key) {
				wanted[string(key)] = true
			}
		}
	}
	for _, changes := range s.series {
		changedLines(changes, func(before, added [][]byte) { want(before, added) })
		for _, c := range changes {
			if blob, err := s.new.Read(c.Name); err != nil {
				return err
			} else if blob == nil {
				want(newText(c.Old.Content()).keys)
			}
		}
	}
	s.holders = map[string][]string{}
	var mu sync.Mutex
	return search(s.new, func(name string, data []byte) {
		here := map[string]bool{}
		for line := range bytes.Lines(data) {
			if key := bytes.TrimSpace(line); len(key) >= shortest && wanted[string(key)] {
				here[string(key)] = true
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for key := range here {
			s.holders[key] = append(s.holders[key], name)
		}
	})
}

// gainers returns the files that have some of these lines in the new release but not in the old,
// those with the most first. A line that many files have says nothing.
func (s *Survey) gainers(keys [][]byte) ([]string, error) {
	const many = 8
	if s == nil || len(keys) == 0 {
		return nil, nil
	}
	if s.holders == nil {
		if err := s.searchLines(); err != nil {
			return nil, err
		}
	}
	gained := map[string]int{}
	for _, key := range keys {
		if len(s.holders[string(key)]) > many {
			continue
		}
		for _, name := range s.holders[string(key)] {
			if s.oldTexts[name] == nil {
				blob, err := s.old.Read(name)
				if err != nil {
					return nil, err
				}
				s.oldTexts[name] = newText(blob.Content())
			}
			if !s.oldTexts[name].has(key) {
				gained[name]++
			}
		}
	}
	return slices.SortedFunc(maps.Keys(gained), func(a, b string) int { return cmp.Or(gained[b]-gained[a], cmp.Compare(a, b)) }), nil
}

// renamed returns the new name of a file that is gone: the one new file that is mostly the same, or of
// several the one with the same base name. It is empty if there is none.
func (s *Survey) renamed(name string, content *text) (string, error) {
	if s == nil {
		return "", nil
	}
	files, err := s.new.List()
	if err != nil {
		return "", err
	}
	gainers, err := s.gainers(content.keys)
	if err != nil {
		return "", err
	}
	var alike, namesakes []string
	for _, file := range files {
		namesake := path.Base(file) == path.Base(name)
		if !namesake && !slices.Contains(gainers, file) {
			continue
		}
		was, err := s.old.Read(file)
		if err != nil {
			return "", err
		}
		now, err := s.new.Read(file)
		if err != nil {
			return "", err
		}
		if was == nil && mostlySame(content, now.Content()) {
			if alike = append(alike, file); namesake {
				namesakes = append(namesakes, file)
			}
		}
	}
	for _, list := range [][]string{namesakes, alike} {
		if len(list) == 1 {
			return list[0], nil
		}
	}
	return "", nil
}
