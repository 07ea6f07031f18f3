package carry

import (
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/patches"
)

const (
	shortestLine = 8 // shorter lines are everywhere
	mostHolders  = 8 // a line that more files have says nothing
)

// editedLines is the keys on both sides of an edit to a file, the old side with its context.
type editedLines struct {
	file          string
	before, added [][]byte
}

func editsOf(series [][]patches.Change) [][]editedLines {
	all := make([][]editedLines, len(series))
	_ = parallel.Times(len(series), func(i int) error {
		for _, c := range series[i] {
			base, theirs := patches.SplitLines(c.Old.Content()), patches.SplitLines(c.New.Content())
			for _, e := range patches.Edits(base, theirs) {
				before := base[max(0, e.Old-contextLines):min(len(base), e.OldEnd+contextLines)]
				all[i] = append(all[i], editedLines{c.Name, keysOf(before), keysOf(theirs[e.New:e.NewEnd])})
			}
		}
		return nil
	})
	return all
}

// searchNew reads the new release once, for all that the series may want to know of it.
func (s *Survey) searchNew() error {
	if s.SearchedNew {
		return nil
	}
	edits := editsOf(s.series)
	homes, err := s.linesToFind(edits)
	if err != nil {
		return err
	}
	s.Lacking = addersOfNames(edits)
	lines, names := newQuery(maps.Keys(homes), mostHolders+1), newQuery(maps.Keys(s.Lacking), 1)
	err = s.new.Scan(s.noteNamesakes(), func(file string, data []byte) {
		lines.checkLines(file, data)
		if isCode(file) {
			names.checkNames(file, data)
		}
	})
	if err != nil {
		return err
	}
	maps.DeleteFunc(s.Lacking, func(name string, _ []int) bool { return names.holders(name) != nil })
	held := map[string][]string{}
	for key, home := range homes {
		if holders := lines.holders(key); len(holders) <= mostHolders && (len(holders) > 1 || !slices.Equal(holders, home)) {
			for _, file := range holders {
				held[file] = append(held[file], key)
			}
		}
	}
	err = s.noteGainers(held)
	s.SearchedNew = err == nil
	return err
}

// linesToFind returns the lines around each edit, and all lines of the files that are gone, each with its files.
func (s *Survey) linesToFind(edits [][]editedLines) (map[string][]string, error) {
	homes := map[string][]string{}
	want := func(file string, keys [][]byte) {
		for _, key := range keys {
			if len(key) >= shortestLine && hasWord(key) {
				homes[string(key)] = lists.AppendNew(homes[string(key)], file)
			}
		}
	}
	for _, e := range slices.Concat(edits...) {
		want(e.file, slices.Concat(e.before, e.added))
	}
	for _, c := range slices.Concat(s.series...) {
		if blob, err := s.new.Read(c.Name); err != nil {
			return nil, err
		} else if blob == nil {
			want(c.Name, newText(c.Old.Content()).keys)
		}
	}
	return homes, nil
}

// addersOfNames returns the names in the added lines, each with the patches that add it.
func addersOfNames(edits [][]editedLines) map[string][]int {
	all := map[string][]int{}
	for i := range edits {
		for _, e := range edits[i] {
			for name := range names(e.added) {
				if adders := all[string(name)]; len(adders) == 0 || adders[len(adders)-1] != i {
					all[string(name)] = append(adders, i)
				}
			}
		}
	}
	return all
}

// noteNamesakes returns a filter for Scan that wants every file, and fills in Namesakes on the way.
func (s *Survey) noteNamesakes() func(file string) bool {
	baseNames := map[string]bool{}
	for _, c := range slices.Concat(s.series...) {
		baseNames[path.Base(c.Name)] = true
	}
	s.Namesakes = nil
	return func(file string) bool {
		if baseNames[path.Base(file)] {
			s.Namesakes = append(s.Namesakes, file)
		}
		return true
	}
}

// noteGainers takes the lines that some files of the new release hold, and keeps those that they did not hold before.
func (s *Survey) noteGainers(held map[string][]string) error {
	s.Gainers, s.Added = map[string][]string{}, map[string]bool{}
	for _, file := range slices.AppendSeq(slices.Clone(s.Namesakes), maps.Keys(held)) {
		s.Added[file] = true
	}
	var mu sync.Mutex
	gain := func(file string, before []byte) {
		old := newQuery(slices.Values(held[file]), 1)
		old.checkLines(file, before)
		mu.Lock()
		defer mu.Unlock()
		for _, key := range held[file] {
			if old.holders(key) == nil {
				s.Gainers[key] = append(s.Gainers[key], file)
			}
		}
	}
	err := s.old.Scan(func(file string) bool {
		delete(s.Added, file)
		return held[file] != nil
	}, gain)
	for file := range s.Added {
		gain(file, nil)
	}
	return err
}

// searchOldNames finds out which of the names that the new release lacks the old one has.
func (s *Survey) searchOldNames() error {
	if s.SearchedOldNames {
		return nil
	}
	names := newQuery(maps.Keys(s.Lacking), 1)
	err := s.old.Scan(isCode, names.checkNames)
	s.Former, s.SearchedOldNames = map[string]bool{}, err == nil
	for name := range s.Lacking {
		s.Former[name] = names.holders(name) != nil
	}
	return err
}
