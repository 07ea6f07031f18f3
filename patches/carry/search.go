package carry

import (
	"bytes"
	"iter"
	"maps"
	"path"
	"slices"
	"sync"
	"sync/atomic"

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

// searchLines finds the holders of the lines around each edit, and of all lines of the files that are gone.
func (s *Survey) searchLines() error {
	if s.SearchedLines {
		return nil
	}
	homes, baseNames := map[string][]string{}, map[string]bool{}
	want := func(file string, keys [][]byte) {
		for _, key := range keys {
			if len(key) >= shortestLine && hasWord(key) {
				homes[string(key)] = appendNew(homes[string(key)], file)
			}
		}
	}
	for _, e := range slices.Concat(s.edits()...) {
		want(e.file, slices.Concat(e.before, e.added))
	}
	for _, c := range slices.Concat(s.series...) {
		baseNames[path.Base(c.Name)] = true
		if blob, err := s.new.Read(c.Name); err != nil {
			return err
		} else if blob == nil {
			want(c.Name, newText(c.Old.Content()).keys)
		}
	}
	noteNamesake := func(file string) bool {
		if baseNames[path.Base(file)] {
			s.Namesakes = append(s.Namesakes, file)
		}
		return true
	}
	var err error
	s.Holders, err = search(s.new, noteNamesake, maps.Keys(homes), (*query).checkLines)
	maps.DeleteFunc(s.Holders, func(key string, holders []string) bool {
		return len(holders) > mostHolders || len(holders) == 1 && slices.Equal(holders, homes[key])
	})
	s.SearchedLines = err == nil
	return err
}

// searchNewNames finds out which of the names in the series' added lines the new release lacks.
func (s *Survey) searchNewNames() error {
	if s.SearchedNewNames {
		return nil
	}
	s.Lacking = map[string][]int{}
	for i, edits := range s.edits() {
		for _, e := range edits {
			for name := range names(e.added) {
				if adders := s.Lacking[string(name)]; len(adders) == 0 || adders[len(adders)-1] != i {
					s.Lacking[string(name)] = append(adders, i)
				}
			}
		}
	}
	holders, err := search(s.new, isCode, maps.Keys(s.Lacking), (*query).checkNames)
	maps.DeleteFunc(s.Lacking, func(name string, _ []int) bool { return holders[name] != nil })
	s.SearchedNewNames = err == nil
	return err
}

// searchOldNames finds out which of those the old release has.
func (s *Survey) searchOldNames() error {
	if s.SearchedOldNames {
		return nil
	}
	holders, err := search(s.old, isCode, maps.Keys(s.Lacking), (*query).checkNames)
	s.Former, s.SearchedOldNames = map[string]bool{}, err == nil
	for name := range holders {
		s.Former[name] = true
	}
	return err
}

// query looks for many pieces of text at once.
type query struct {
	sieve  [1 << 16]bool // by fingerprint; it spares nearly every other piece a look into the map
	wanted map[string]*sighting
	mu     sync.Mutex
}

// sighting lists the files that have a piece, though never more than one past mostHolders.
type sighting struct {
	holders []string
	full    atomic.Bool
}

func fingerprint(piece []byte) uint16 {
	n := len(piece)
	mixed := uint32(piece[0]) | uint32(piece[n/2])<<8 | uint32(piece[n-2])<<16 | uint32(piece[n-1])<<24
	return uint16((mixed + uint32(n)*0x0101) * 0x9e3779b1 >> 16)
}

func (q *query) check(file string, piece []byte) {
	if !q.sieve[fingerprint(piece)] {
		return
	}
	if s := q.wanted[string(piece)]; s != nil && !s.full.Load() {
		q.mu.Lock()
		s.holders = appendNew(s.holders, file)
		s.full.Store(len(s.holders) > mostHolders)
		q.mu.Unlock()
	}
}

func (q *query) checkLines(file string, data []byte) {
	for line := range bytes.Lines(data) {
		if key := bytes.TrimSpace(line); len(key) >= shortestLine {
			q.check(file, key)
		}
	}
}

func (q *query) checkNames(file string, data []byte) {
	for at := 0; at < len(data); at++ {
		start := at
		for at < len(data) && isWordByte(data[at]) {
			at++
		}
		if at-start >= shortestName {
			q.check(file, data[start:at])
		}
	}
}

// search returns the holders of the pieces that are in a release's text files.
func search(
	r Release, in func(file string) bool, pieces iter.Seq[string], check func(*query, string, []byte),
) (map[string][]string, error) {
	q := &query{wanted: map[string]*sighting{}}
	for piece := range pieces {
		q.wanted[piece], q.sieve[fingerprint([]byte(piece))] = &sighting{}, true
	}
	err := r.Scan(in, func(file string, data []byte) {
		if !patches.IsBinary(data) {
			check(q, file, data)
		}
	})
	holders := map[string][]string{}
	for piece, s := range q.wanted {
		if s.holders != nil {
			holders[piece] = s.holders
		}
	}
	return holders, err
}
