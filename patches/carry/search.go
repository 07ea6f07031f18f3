package carry

import (
	"bytes"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/patches"
)

// Sightings is what a [Survey] has found by reading whole releases. A caller that surveys the same
// series again can store it and hand it back. Each part is nil until it has been searched for.
type Sightings struct {
	Files   []string           // of the new release
	Holders map[uint64][]int32 // a line's hash, to the indexes of the Files that have it
	// Of the names that the series uses, whether each release has them.
	OldNames, NewNames map[string]bool
}

const (
	shortestLine = 8 // shorter lines are everywhere
	mostHolders  = 8 // a line that more files have says nothing
)

func lineHash(key []byte) uint64 { return uint64(len(key))<<32 | uint64(crc32.ChecksumIEEE(key)) }

// changedLines calls visit with the keys on both sides of each edit, the old side with its context.
func changedLines(changes []patches.Change, visit func(before, added [][]byte)) {
	for _, c := range changes {
		base, theirs := patches.SplitLines(c.Old.Content()), patches.SplitLines(c.New.Content())
		for _, e := range patches.Edits(base, theirs) {
			visit(keysOf(base[max(0, e.Old-contextLines):min(len(base), e.OldEnd+contextLines)]), keysOf(theirs[e.New:e.NewEnd]))
		}
	}
}

// searchLines finds the holders of the lines around each edit, and of all lines of the files that are gone.
func (s *Survey) searchLines() error {
	if s.Holders != nil {
		return nil
	}
	wanted := map[uint64]bool{}
	var sieve [1 << 16]bool // spares most lines the hash
	want := func(lists ...[][]byte) {
		for _, key := range slices.Concat(lists...) {
			if len(key) >= shortestLine && hasWord(key) {
				wanted[lineHash(key)], sieve[sieveSlot(key)] = true, true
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
	s.Holders = map[uint64][]int32{}
	return s.new.Scan(func(name string, data []byte) {
		var here []uint64
		if !patches.IsBinary(data) {
			for line := range bytes.Lines(data) {
				if key := bytes.TrimSpace(line); len(key) >= shortestLine && sieve[sieveSlot(key)] && wanted[lineHash(key)] {
					here = append(here, lineHash(key))
				}
			}
		}
		slices.Sort(here)
		mu.Lock()
		defer mu.Unlock()
		for _, hash := range slices.Compact(here) {
			if len(s.Holders[hash]) <= mostHolders {
				s.Holders[hash] = append(s.Holders[hash], int32(len(s.Files)))
			}
		}
		s.Files = append(s.Files, name)
	})
}

// sieveSlot is a hash that costs the same for any length.
func sieveSlot(text []byte) uint16 {
	n := len(text)
	return uint16(text[0])<<9 ^ uint16(text[n-2])<<4 ^ uint16(text[n/2])*31 ^ uint16(text[n/4])*523 ^ uint16(n)<<11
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
	var sieve [1 << 16]bool // spares most words the map
	found := make(map[string]bool, len(wanted))
	for _, name := range wanted {
		sieve[sieveSlot([]byte(name))], found[name] = true, false
	}
	var isWord [256]bool
	for c := range isWord {
		isWord[c] = isWordByte(byte(c))
	}
	lookup := maps.Clone(found)
	var mu sync.Mutex
	return found, r.Scan(func(name string, data []byte) {
		if !isCode(name) || patches.IsBinary(data) {
			return
		}
		here := map[string]bool{}
		for end := 0; end < len(data); end++ {
			start := end
			for end < len(data) && isWord[data[end]] {
				end++
			}
			if word := data[start:end]; len(word) >= shortestName && sieve[sieveSlot(word)] {
				if _, ok := lookup[string(word)]; ok && !here[string(word)] {
					here[string(word)] = true
				}
			}
		}
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(found, here)
	})
}
