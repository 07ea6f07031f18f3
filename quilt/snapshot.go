package quilt

// Snapshot records the files of all applied patches as they are, for a later comparison.
func (s *Stack) Snapshot() error {
	files, err := s.orderedFiles(s.applied)
	if err != nil {
		return err
	}
	return s.Atomically(func() error {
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
