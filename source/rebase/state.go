package rebase

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

// StateDir is the directory, at the root of the tree, that exists while a rebase is under way.
const StateDir = source.RebaseDir

const (
	stateFile    = StateDir + "/state.json"
	oldDir       = StateDir + "/old"
	newDir       = StateDir + "/new"
	stateVersion = 1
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
	// Offered is the digest of the waiting patch's files as the rebase left them.
	Offered string `json:"offered,omitempty"`
}

// waiting returns the outcome that still lacks a person's choice, or nil.
func (st *state) waiting() *Outcome {
	if n := len(st.Patches); n > 0 && st.Patches[n-1].Verdict.NeedsPerson() && st.Patches[n-1].Choice == "" {
		return &st.Patches[n-1]
	}
	return nil
}

// newState checks that a rebase can begin, and describes it.
func newState(s *quilt.Stack, o Options) (*state, error) {
	if file, err := s.Tree().Stat(StateDir); err != nil {
		return nil, err
	} else if file != nil {
		return nil, finding.Errorf("rebase-under-way", "a rebase is already under way in this tree").
			Remedyf("run gpudeb rebase with --continue, --skip or --abort")
	}
	log, err := readChangelog(s)
	if err != nil {
		return nil, err
	}
	if err := source.RequireQuiltFormat(s.Root(), "rebase"); err != nil {
		return nil, err
	}
	if !source.HasUpstream(s.Root()) {
		return nil, finding.Errorf("no-upstream", "the tree has only debian/, and rebase needs the old release too").Remedyf("to unpack it: origtargz --unpack")
	}
	if _, err := os.Stat(o.Upstream); err != nil {
		return nil, err
	}
	st := &state{Version: stateVersion, OldRelease: upstreamPart(log.Top().Version), NewRelease: o.Version, DropLikely: o.DropLikely, Patches: []Outcome{}}
	if st.NewRelease == "" {
		st.NewRelease = versionInName(o.Upstream, log.Top().Source)
	}
	if st.Upstream, err = filepath.Abs(o.Upstream); err != nil || o.History == "" {
		return st, err
	}
	st.History, err = filepath.Abs(o.History)
	return st, err
}

func readState(t *stage.Tree) (*state, error) {
	file, err := t.Read(stateFile)
	if err != nil {
		return nil, err
	}
	if dir, _ := t.Stat(StateDir); dir == nil {
		return nil, finding.Errorf("no-rebase", "no rebase is under way in this tree").Remedyf("to start one: gpudeb rebase NEW-UPSTREAM")
	}
	st := &state{}
	if file == nil || json.Unmarshal(file.Data, st) != nil || st.Version != stateVersion {
		return nil, finding.Errorf("rebase-state", "this file is missing, damaged, or from a newer gpudeb").At(stateFile, 0).
			Remedyf("save what you need of the old tree, which is in %s, and remove %s", oldDir, StateDir)
	}
	return st, nil
}

func (st *state) write(t *stage.Tree) error {
	data, err := json.MarshalIndent(st, "", "  ")
	if err != nil {
		return err
	}
	return t.Write(stateFile, stage.File{Data: append(data, '\n'), Sync: st.Swapped})
}
