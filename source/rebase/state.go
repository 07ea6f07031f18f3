package rebase

import (
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/checkout"
)

const (
	stateDir     = source.RebaseDir
	stateFile    = stateDir + "/state.json"
	ignoreFile   = stateDir + "/.gitignore"
	oldDir       = stateDir + "/old"
	newDir       = stateDir + "/new"
	stateVersion = 2 // version 1 lacks what a git checkout needs
)

// state is what a rebase stores between its steps.
type state struct {
	Version    int    `json:"version"`
	Upstream   string `json:"upstream"`          // absolute
	History    string `json:"history,omitempty"` // absolute
	OldRelease string `json:"old_release"`       // upstream's versions
	NewRelease string `json:"new_release"`
	DropLikely bool   `json:"drop_likely,omitempty"`
	// Stay lists the entries at the root that belong to neither release.
	Stay []string `json:"stay"`
	// Swapped says that the new release is in place, and the old tree in oldDir.
	Swapped bool `json:"swapped"`
	// Patches has an outcome for each of the old series' first patches. The last may be waiting.
	Patches []Outcome `json:"patches"`

	Merged *merged `json:"merged,omitempty"`
	// BranchApplied says that the git branch keeps its patches applied, as dgit's do.
	BranchApplied bool `json:"branch_applied,omitempty"`
	// Uncommitted lists the files that differed from HEAD at the start, and the untracked ones in debian/.
	Uncommitted []string  `json:"uncommitted,omitempty"`
	Commit      bool      `json:"commit,omitempty"`
	Finished    *finished `json:"finished,omitempty"`
}

// waiting returns the outcome that still lacks a person's choice, or nil.
func (st *state) waiting() *Outcome {
	if n := len(st.Patches); n > 0 && st.Patches[n-1].Waits() {
		return &st.Patches[n-1]
	}
	return nil
}

func readState(t *stage.Tree) (*state, error) {
	file, err := t.Read(stateFile)
	if err != nil {
		return nil, err
	}
	if !files.Exists(filepath.Join(t.Dir(), stateDir)) {
		return nil, finding.Errorf("no-rebase", "no rebase is under way in this tree").
			Remedyf("to start one: gpudeb rebase NEW-UPSTREAM")
	}
	st := &state{}
	if file == nil || json.Unmarshal(file.Data, st) != nil || st.Version < 1 || st.Version > stateVersion {
		return nil, finding.Errorf("rebase-state", "this file is missing, damaged, or from a newer gpudeb").At(stateFile, 0).
			Remedyf("save what you need of the old tree, which is in %s, and remove %s", oldDir, stateDir)
	}
	return st, nil
}

func (st *state) write(t *stage.Tree) error {
	st.Version = stateVersion
	data, err := json.MarshalIndent(st, "", "  ")
	if err != nil {
		return err
	}
	if ignore, _ := t.Stat(ignoreFile); ignore == nil {
		err = t.Write(ignoreFile, stage.File{Data: []byte(checkout.IgnoreAll)})
	}
	needed := st.Swapped || st.Merged != nil && st.Merged.Import != nil
	return errors.Join(err, t.Write(stateFile, stage.File{Data: append(data, '\n'), Sync: needed}))
}

// commit stores the state, together with the tree's other pending changes.
func (st *state) commit(t *stage.Tree) error {
	if err := st.write(t); err != nil {
		return err
	}
	return t.Commit()
}
