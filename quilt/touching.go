package quilt

import (
	"slices"

	"github.com/gpudeb/gpudeb/internal/parallel"
)

// Touching lists, in the series' order, the patches that change any of the files.
func (s *Stack) Touching(files []string) ([]string, error) {
	touches := make([]bool, len(s.series.Entries))
	err := parallel.Times(len(touches), func(i int) error {
		entry := s.series.Entries[i]
		if i < len(s.applied) {
			touches[i] = slices.ContainsFunc(files, func(file string) bool { return s.Tracks(entry.Name, file) })
			return nil
		}
		p, err := s.Patch(entry.Name)
		if p == nil {
			return err
		}
		named := namedFiles(p, entry.Strip)
		touches[i] = slices.ContainsFunc(named, func(file string) bool { return slices.Contains(files, file) })
		return nil
	})
	var names []string
	for i, entry := range s.series.Entries {
		if touches[i] {
			names = append(names, entry.Name)
		}
	}
	return names, err
}
