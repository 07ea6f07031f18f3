package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/source"
)

// Toolchain returns the settings of the one cell that the options choose, and warnings about them.
// It needs only the suite's index, and checks neither patches nor dependencies.
func Toolchain(ctx context.Context, pkg *source.Package, options Options) (gpu.Toolchain, finding.List, error) {
	p := newPlanner(pkg, options)
	plan, err := p.layOut()
	if err != nil {
		return gpu.Toolchain{}, nil, err
	}
	if len(plan.Cells) > 1 {
		var ids []string
		for _, c := range plan.Cells {
			ids = append(ids, c.ID)
		}
		return gpu.Toolchain{}, nil, fmt.Errorf("there are %d cells: %s\n  choose one with --variant and --suite", len(ids), strings.Join(ids, ", "))
	}
	c := plan.Cells[0]
	c.Findings = p.checkArchitecture(c.variant)
	if err := p.resolve(ctx, c); err != nil {
		return gpu.Toolchain{}, nil, err
	}
	return c.Toolchain, append(options.Archive.Warnings(), c.Findings...), c.Findings.Err()
}
