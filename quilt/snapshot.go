package quilt

import "slices"

// Snapshot records the files of all applied patches as they are, for a later comparison.
func (s *Stack) Snapshot() error {
	files, err := s.trackedBy(s.applied)
	if err != nil {
		return err
	}
	return s.tree.Atomically(func() error {
		if err := s.DropSnapshot(); err != nil {
			return err
		}
		s.Init()
		for _, file := range files {
			current, err := s.Read(file)
			if err != nil {
				return err
			}
			if err := s.recordBackup(snapshotDir, file, current); err != nil {
				return err
			}
		}
		return s.makeDir(s.pc(snapshotDir))
	})
}

// DropSnapshot removes the snapshot, if there is one.
func (s *Stack) DropSnapshot() error { return s.dropState(snapshotDir) }

// trackedBy lists the files that any of the patches tracks, sorted.
func (s *Stack) trackedBy(among []string) ([]string, error) {
	var all []string
	for _, patch := range among {
		files, err := s.backups(patch)
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}
