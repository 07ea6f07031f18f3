package carry

import (
	"bytes"
	"iter"
	"slices"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// likeness estimates what share of the patch's changed lines the tree has, and lists those that it lacks.
//
// An added line counts by its phrases, which are runs of three tokens, so that it still counts in part
// after a name in it has changed. Only phrases that the file lacked before are evidence.
func (c *carrier) likeness() (share float64, missing []string, err error) {
	var there, total float64
	for _, f := range c.files {
		homes, err := c.homes(f)
		if err != nil {
			return 0, nil, err
		}
		novel := f.novelPhrases(homes)
		for _, e := range f.edits {
			for i, key := range f.added(e) {
				if !hasWord(key) {
					continue
				}
				if e.state == present {
					there, total = there+1, total+1
					continue
				}
				if found, all := novel.count(key); all > 0 {
					there, total = there+float64(found)/float64(all), total+1
				} else if e.state == placed {
					total++
				}
				if !slices.ContainsFunc(homes, func(t *text) bool { return t.has(key) }) || e.state == placed && f.base.has(key) {
					missing = append(missing, describe(f, '+', f.theirs.lines[e.New+i]))
				}
			}
			for i, key := range f.removed(e) {
				remains := e.state == placed && hasWord(key) || e.state == stuck && f.vanishes(key) && f.target.text.has(key)
				if remains {
					missing = append(missing, describe(f, '-', f.base.lines[e.Old+i]))
				}
				if e.New == e.NewEnd && hasWord(key) && (remains || e.state == present) {
					total++
					if !remains {
						there++
					}
				}
			}
		}
	}
	return there / max(total, 1), missing, nil
}

func describe(f *file, mark byte, line []byte) string {
	return f.target.name + ": " + string(mark) + string(bytes.TrimRight(line, "\r\n"))
}

// homes returns the files in which a change could be: its own, and one that has gained several of its
// stuck lines.
func (c *carrier) homes(f *file) ([]*text, error) {
	homes := []*text{f.target.text}
	var lost [][]byte
	for _, e := range f.edits {
		for _, key := range f.added(e) {
			if isStuck(e) && hasWord(key) && !f.base.has(key) && !f.target.text.has(key) {
				lost = append(lost, key)
			}
		}
	}
	names, err := c.Survey.gainers(lost, f.target.name)
	if err != nil || len(names) == 0 {
		return homes, err
	}
	t, err := c.open(names[0])
	if err != nil {
		return nil, err
	}
	gained := lists.Filter(lost, func(key []byte) bool { return t.text.has(key) })
	if 2*len(gained) >= len(lost) {
		homes = append(homes, t.text)
	}
	return homes, nil
}

// phraseSet says of each phrase whether it was found.
type phraseSet map[uint64]bool

// novelPhrases returns the phrases that the unproven edits bring into the file, and which of them the homes have.
func (f *file) novelPhrases(homes []*text) phraseSet {
	set := phraseSet{}
	for _, e := range f.edits {
		if e.state != present {
			for phrase := range phrases(f.added(e)...) {
				set[phrase] = false
			}
		}
	}
	if len(set) == 0 || len(homes) == 1 && bytes.Equal(homes[0].data, f.base.data) {
		return set
	}
	for phrase := range phrases(f.base.keys...) {
		delete(set, phrase)
	}
	for _, home := range homes {
		for phrase := range phrases(lists.Without(home.keys, f.base.has)...) {
			if _, novel := set[phrase]; novel {
				set[phrase] = true
			}
		}
	}
	return set
}

func (s phraseSet) count(key []byte) (found, all int) {
	for phrase := range phrases(key) {
		if isFound, novel := s[phrase]; novel {
			all++
			if isFound {
				found++
			}
		}
	}
	return found, all
}

// phrases yields a hash of each run of three tokens in a line, or of the whole of a shorter line.
func phrases(lines ...[]byte) iter.Seq[uint64] {
	const prime = 1099511628211 // FNV's
	return func(yield func(uint64) bool) {
		for _, line := range lines {
			var a, b, c uint64
			for token := range tokens(line) {
				a, b, c = b, c, 1
				for _, char := range token {
					c = (c ^ uint64(char)) * prime
				}
				if a != 0 && !yield((a*prime+b)*prime+c) {
					return
				}
			}
			if a == 0 && c != 0 && !yield(b*prime+c) {
				return
			}
		}
	}
}
