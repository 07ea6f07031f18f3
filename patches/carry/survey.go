package carry

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/patches"
)

// Scanner goes through a whole version of the source.
type Scanner interface {
	// Scan asks of one file after another whether it is wanted, and calls visit, perhaps concurrently, with those that
	// are. The data is valid until visit returns. The old release need not visit what the new one has unchanged.
	Scan(wanted func(name string) bool, visit func(name string, data []byte)) error
}

// Release is a version whose files can also be read one by one.
type Release interface {
	patches.Tree
	Scanner
}

// Survey knows where the lines and names of a series are in two whole releases. It searches for the
// whole series at once, and only when a question needs that. A nil Survey knows nothing.
type Survey struct {
	old    Scanner
	new    Release
	series [][]patches.Change
	kept   []bool          // of the patches so far, whether the new release gets each
	texts  map[*byte]*text // by where their data starts; the next patch often has the same files

	*Sightings
}

// Sightings is what the searches of a Survey have found.
// A later Survey of the same series and releases can start from it, and so need not read them whole again.
type Sightings struct {
	SearchedNew, SearchedOldNames bool

	Namesakes []string            // the new release's files that have the base name of one in the series
	Added     map[string]bool     // those of them, and of the Gainers, that the old release lacks
	Gainers   map[string][]string // a line, to the few files that have it in the new release and not in the old
	Lacking   map[string][]int    // a name that the new release lacks, to the patches whose added lines have it
	Former    map[string]bool     // those of them that the old release has
}

// NewSurvey prepares to carry a series, given as the changes of each patch, from one release to another.
func NewSurvey(from Scanner, to Release, series [][]patches.Change) *Survey {
	return &Survey{old: from, new: to, series: series, Sightings: &Sightings{}, texts: map[*byte]*text{}}
}

// Passed tells the survey whether the next patch of the series was kept. If so, later ones may use its names.
func (s *Survey) Passed(kept bool) {
	s.kept = append(s.kept, kept)
	const mostKept = 32
	if len(s.texts) > mostKept {
		clear(s.texts)
	}
}

// text is newText, but keeps what has been worked out about the same data.
func (s *Survey) text(data []byte) *text {
	if s == nil || len(data) == 0 {
		return newText(data)
	}
	if t := s.texts[&data[0]]; t == nil || len(t.data) != len(data) {
		s.texts[&data[0]] = newText(data)
	}
	return s.texts[&data[0]]
}

// removed reports whether a name was in base or elsewhere in the old release, and is neither in ours
// nor in other code of the new one.
func (s *Survey) removed(name string, base, ours []byte) (bool, error) {
	if s == nil || hasName(ours, name) {
		return false, nil
	}
	if err := s.searchNew(); err != nil {
		return false, err
	}
	adders := s.Lacking[name]
	if adders == nil || slices.ContainsFunc(adders, func(i int) bool { return i < len(s.kept) && s.kept[i] }) {
		return false, nil
	}
	if adders[0] < len(s.kept) || hasName(base, name) {
		return true, nil
	}
	err := s.searchOldNames()
	return s.Former[name], err
}

// gainers returns the files that have some of these lines in the new release but not in the old,
// those with the most first. The file called except is not one.
func (s *Survey) gainers(keys [][]byte, except string) ([]string, error) {
	if s == nil || len(keys) == 0 {
		return nil, nil
	}
	if err := s.searchNew(); err != nil {
		return nil, err
	}
	gained := map[string]int{}
	for _, key := range keys {
		for _, name := range s.Gainers[string(key)] {
			gained[name]++
		}
	}
	delete(gained, except)
	mostFirst := func(a, b string) int { return cmp.Or(gained[b]-gained[a], cmp.Compare(a, b)) }
	return slices.SortedFunc(maps.Keys(gained), mostFirst), nil
}

// renamed returns the new name of a file that is gone: the one new file that is mostly the same, or of
// several the one with the same base name. It is empty if there is none.
func (s *Survey) renamed(name string, content *text) (string, error) {
	if s == nil {
		return "", nil
	}
	gainers, err := s.gainers(content.keys, name)
	if err != nil {
		return "", err
	}
	var alike, namesakes []string
	for _, file := range lists.Distinct(slices.Concat(s.Namesakes, gainers)) {
		namesake := path.Base(file) == path.Base(name)
		if !s.Added[file] || !namesake && !slices.Contains(gainers, file) {
			continue
		}
		now, err := s.new.Read(file)
		if err != nil {
			return "", err
		}
		if mostlySame(content, now.Content()) {
			alike = append(alike, file)
			if namesake {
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
