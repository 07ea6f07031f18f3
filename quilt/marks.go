package quilt

import (
	"encoding/json"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/stage"
)

// marks holds what quilt's format cannot say about a patch's backups. There an empty backup means "no file".
// It is stored beside the backups, since dpkg-source would restore anything among them, and only when needed.
type marks struct {
	Version int `json:"version"`
	// Empty lists the files that were there but empty, and with a final slash such directories.
	Empty [][]byte `json:"empty,omitempty"`
	// Timestamp says that timestampFile is the backup of a file of that name.
	Timestamp bool `json:"timestamp,omitempty"`
}

const marksVersion = 1

func (m marks) wasEmpty(name string) bool {
	return slices.ContainsFunc(m.Empty, func(empty []byte) bool { return string(empty) == name })
}

func (s *Stack) marks(patch string) (marks, error) {
	m := marks{Version: marksVersion}
	file, err := s.tree.Read(s.pc(patch + marksSuffix))
	if file == nil || len(file.Data) == 0 {
		return m, err
	}
	if err := json.Unmarshal(file.Data, &m); err != nil || m.Version != marksVersion {
		return m, finding.Errorf("pc-version", "this file is damaged, or from a newer gpudeb").At(s.pc(patch+marksSuffix), 0).
			Remedyf("remove it; pop will then delete the files that were empty before the patch")
	}
	return m, nil
}

func (s *Stack) editMarks(patch string, edit func(*marks)) error {
	m, err := s.marks(patch)
	if err != nil {
		return err
	}
	edit(&m)
	if len(m.Empty) == 0 && !m.Timestamp {
		return s.tree.Remove(s.pc(patch + marksSuffix))
	}
	data, _ := json.Marshal(m) // every value of its fields has an encoding
	return s.tree.Write(s.pc(patch+marksSuffix), stage.File{Data: append(data, '\n')})
}
