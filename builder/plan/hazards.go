package plan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/scan"
)

// shownHazards is how many of a scan's findings a cell gets.
const shownHazards = 10

// scanner holds the sources that were read last, which the next cell mostly shares.
type scanner struct {
	mu   sync.Mutex
	key  string
	tree *scan.Tree
}

// hazards returns the source lines that the cell's toolkit rejects. They are only warnings, since a scan cannot tell
// which files the cell compiles.
func (p planner) hazards(ctx context.Context, c *Cell) (finding.List, error) {
	if p.SkipScan || c.Toolchain.CUDA.IsZero() && c.Toolchain.HIP.IsZero() {
		return nil, nil
	}
	key, err := p.pkg.UpstreamKey(ctx, c.Spec)
	if err != nil {
		return nil, err
	}
	var found finding.List
	cached := p.hazardsPath(key, c.Toolchain)
	if data, err := os.ReadFile(cached); err == nil && json.Unmarshal(data, &found) == nil {
		return found, nil
	}
	p.scanner.mu.Lock()
	defer p.scanner.mu.Unlock()
	tree, err := p.readSources(ctx, c, key)
	if tree == nil {
		found, err = split(err)
		return asWarnings(found, c.Toolchain), err
	}
	if found, err = tree.Check(ctx, c.Toolchain); err != nil {
		return nil, err
	}
	found = asWarnings(found, c.Toolchain)
	if data, _ := json.Marshal(found); cached != "" && os.MkdirAll(filepath.Dir(cached), 0o755) == nil {
		_ = renameio.WriteFile(cached, data, 0o644) // only a cache
	}
	return found, nil
}

// hazardsPath is where a scan's findings are cached, or empty. They hold only for this very program, which has the rules.
func (p planner) hazardsPath(key string, toolchain gpu.Toolchain) string {
	program, err := os.Stat("/proc/self/exe")
	if key == "" || p.CacheDir == "" || err != nil {
		return ""
	}
	sum := sha256.Sum256(fmt.Append(nil, key, toolchain, program.Size(), program.ModTime().UnixNano()))
	return filepath.Join(p.CacheDir, "solutions", fmt.Sprintf("scan-%x.json", sum[:16]))
}

// readSources returns the cell's patched sources, or nil if they are a large download away.
func (p planner) readSources(ctx context.Context, c *Cell, key string) (*scan.Tree, error) {
	if key != "" && key == p.scanner.key {
		return p.scanner.tree, nil
	}
	p.scanner.key, p.scanner.tree = "", nil
	tree := new(scan.Tree)
	var tooLarge error
	walked, err := p.pkg.WalkUpstream(ctx, c.Spec, scan.Wants, func(name string, data []byte) {
		tooLarge = cmp.Or(tooLarge, tree.Add(name, data))
	})
	if err = cmp.Or(err, tooLarge); err != nil || !walked {
		return nil, err
	}
	p.scanner.key, p.scanner.tree = key, tree
	return tree, nil
}

func asWarnings(found finding.List, toolchain gpu.Toolchain) finding.List {
	slices.SortStableFunc(found, func(a, b finding.Finding) int { return cmp.Compare(a.Severity, b.Severity) }) // errors first
	shown := slices.Clone(found[:min(len(found), shownHazards)])
	for i := range shown {
		if shown[i].Severity == finding.Error {
			shown[i].Severity = finding.Warning
		}
	}
	if more := len(found) - len(shown); more > 0 {
		toolkit, release := toolchain.Compiles()
		shown = append(shown, finding.Infof("more-hazards", "the sources have %d more such lines", more).
			Remedyf("to see all: gpudeb scan --for %s=%s", toolkit, release))
	}
	return shown
}
