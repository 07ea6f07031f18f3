package quilt

import "slices"

// Touching lists, in the series' order, the patches that change any of the files.
func (s *Stack) Touching(files []string) ([]string, error) {
	var names []string
	for i, entry := range s.series.Entries {
		touches := func(file string) bool { return s.Tracks(entry.Name, file) }
		if i >= len(s.applied) {
			named, err := s.namedFiles(entry)
			if err != nil {
				return names, err
			}
			touches = func(file string) bool { return slices.Contains(named, file) }
		}
		if slices.ContainsFunc(files, touches) {
			names = append(names, entry.Name)
		}
	}
	return names, nil
}
