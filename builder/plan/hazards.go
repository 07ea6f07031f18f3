package plan

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/scan"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/plaintext"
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
func (j *Job) hazards(ctx context.Context) (finding.List, error) {
	if j.work.options.SkipScan || j.Toolchain.CUDA.IsZero() && j.Toolchain.HIP.IsZero() {
		return nil, nil
	}
	var packaging scan.Tree
	if err := packaging.Add(scan.RulesFile, j.Package.PackagingFile(scan.RulesFile)); err != nil {
		return nil, err
	}
	inRules, err := j.check(ctx, &packaging)
	if err != nil {
		return nil, err
	}
	upstream, err := j.upstreamHazards(ctx)
	return append(inRules.AsWarnings(), upstream...), err
}

// check leaves out the build's own targets where the cell's take their place.
func (j *Job) check(ctx context.Context, tree *scan.Tree) (finding.List, error) {
	found, err := tree.Check(ctx, j.Toolchain)
	if len(j.Toolchain.Targets) > 0 {
		found = slices.DeleteFunc(found, scan.IsAboutTarget)
	}
	return found, err
}

func (j *Job) upstreamHazards(ctx context.Context) (finding.List, error) {
	key, err := j.Package.UpstreamKey(ctx, j.Spec)
	if err != nil {
		return nil, err
	}
	// What a scan found holds only for this very program, which has the rules.
	program, err := os.Stat("/proc/self/exe")
	if err != nil || j.work.options.CacheDir == "" {
		found, _, err := j.scan(ctx, key)
		return found, err
	}
	entry := "scan-" + plaintext.Digest(key, j.Toolchain, program.Size(), program.ModTime().UnixNano())
	scan := func() (finding.List, bool, error) { return j.scan(ctx, key) }
	return cache.Remember(cache.Open(j.work.options.CacheDir), cache.Solutions, entry, scan)
}

// scan also reports whether it could read the sources.
func (j *Job) scan(ctx context.Context, key string) (found finding.List, read bool, err error) {
	j.work.scanner.mu.Lock()
	defer j.work.scanner.mu.Unlock()
	tree, err := j.readSources(ctx, key)
	if tree == nil {
		problems, err := finding.Split(err)
		return problems.AsWarnings(), false, err
	}
	found, err = j.check(ctx, tree)
	found = slices.Concat(found.Of(finding.Error), found.Of(finding.Warning), found.Of(finding.Info))
	if more := len(found) - shownHazards; more > 0 {
		toolkit, release := j.Toolchain.Compiles()
		found = append(found[:shownHazards], finding.Infof("more-hazards", "the sources have %d more such lines", more).
			Remedyf("to see all: gpudeb scan --for %s=%s", toolkit, release))
	}
	return found.AsWarnings(), true, err
}

// readSources returns the cell's patched sources, or nil if they are a large download away.
func (j *Job) readSources(ctx context.Context, key string) (*scan.Tree, error) {
	if key == j.work.scanner.key {
		return j.work.scanner.tree, nil
	}
	j.work.scanner.key, j.work.scanner.tree = "", nil
	tree := new(scan.Tree)
	var tooLarge error
	walked, err := j.Package.WalkUpstream(ctx, j.Spec, scan.Wants, func(name string, data []byte) {
		if tooLarge == nil {
			tooLarge = tree.Add(name, data)
		}
	})
	if err != nil || tooLarge != nil || !walked {
		return nil, cmp.Or(err, tooLarge)
	}
	j.work.scanner.key, j.work.scanner.tree = key, tree
	return tree, nil
}
