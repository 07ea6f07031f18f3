package carry

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/gpudeb/gpudeb/patches"
)

// Release is a whole version of the source.
type Release interface {
	patches.Tree
	// Scan calls visit, perhaps concurrently, with each file that is worth searching.
	// The old release may leave out those that the new one has unchanged.
	Scan(visit func(name string, data []byte)) error
}

// Survey knows where the lines and names of a series are in two whole releases. It searches for the
// whole series at once, and only when a question needs that. A nil Survey knows nothing.
type Survey struct {
	old, new Release
	series   [][]patches.Change
	oldData  map[string][]byte
	was, now nameSet // what the patches so far brought to the old release, and bring to the new

	*Sightings
}

// Sightings is what the searches of a Survey have found. Each part is nil until it has been searched for.
// A later Survey of the same series and releases can start from it, and so need not read them whole again.
type Sightings struct {
	Files              []string            // of the new release
	Holders            map[string][]string // a line, to the files that have it
	OldNames, NewNames map[string]bool     // of the names that the series uses, whether each release has them
}

// NewSurvey prepares to carry a series, given as the changes of each patch, from one release to another.
func NewSurvey(from, to Release, series [][]patches.Change) *Survey {
	return &Survey{old: from, new: to, series: series, Sightings: &Sightings{}, oldData: map[string][]byte{}}
}

// Passed tells the survey what a patch did to the old release, and what it now does to the new one.
// The patches after it may use the names that it brings.
func (s *Survey) Passed(was, now []patches.Change) {
	s.was.unread, s.now.unread = append(s.was.unread, was...), append(s.now.unread, now...)
}

// nameSet is the names in the lines that some changes add. It reads them when first asked.
type nameSet struct {
	unread []patches.Change
	known  map[string]bool
}

func (n *nameSet) has(name string) bool {
	if n.known == nil {
		n.known = map[string]bool{}
	}
	for _, added := range addedNames(n.unread) {
		n.known[added] = true
	}
	n.unread = nil
	return n.known[name]
}

// removed reports whether a name was in base or elsewhere in the old release, and is neither in ours
// nor in other code of the new one.
func (s *Survey) removed(name string, base, ours []byte) (gone bool, err error) {
	if s == nil || s.NewNames[name] || hasName(ours, name) {
		return false, nil
	}
	if s.NewNames == nil {
		s.NewNames, err = searchNames(s.new, addedNames(slices.Concat(s.series...)))
		if err != nil {
			return false, err
		}
	}
	if s.NewNames[name] || s.now.has(name) {
		return false, nil
	}
	if hasName(base, name) || s.was.has(name) {
		return true, nil
	}
	if s.OldNames == nil {
		absent := slices.DeleteFunc(slices.Collect(maps.Keys(s.NewNames)), func(name string) bool { return s.NewNames[name] })
		s.OldNames, err = searchNames(s.old, absent)
	}
	return s.OldNames[name], err
}

// gainers returns the files that have some of these lines in the new release but not in the old,
// those with the most first. The file called except is not one.
func (s *Survey) gainers(keys [][]byte, except string) ([]string, error) {
	if s == nil || len(keys) == 0 {
		return nil, nil
	}
	if err := s.searchLines(); err != nil {
		return nil, err
	}
	gained := map[string]int{}
	for _, key := range keys {
		holders := s.Holders[string(key)]
		if len(holders) > mostHolders {
			continue
		}
		for _, name := range holders {
			if name == except {
				continue
			}
			if _, read := s.oldData[name]; !read {
				blob, err := s.old.Read(name)
				if err != nil {
					return nil, err
				}
				s.oldData[name] = blob.Content()
			}
			if !bytes.Contains(s.oldData[name], key) {
				gained[name]++
			}
		}
	}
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
	for _, file := range s.Files {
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
