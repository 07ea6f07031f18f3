package builder

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/redact"
)

// WriteImage writes the system that a job is built in as an OCI image, to a registry or to a file ending in .tar.
// The image also holds the running program and the suite's address, so that it can build with the host backend.
func WriteImage(ctx context.Context, job *plan.Job, to string, options Options) (layers.WrittenImage, error) {
	if err := job.Findings.Err(); err != nil {
		return layers.WrittenImage{}, err
	}
	if err := backend.Check(ctx, backend.Layered, job.Target.Arch); err != nil {
		return layers.WrittenImage{}, err
	}
	setUp := layers.Options{Cache: options.Cache, Target: job.Target, AcceptLicences: options.AcceptLicences}
	if options.Progress != nil {
		setUp.Progress = options.Progress(job.ID)
	}
	workspace, err := layers.Open(ctx, setUp)
	if err != nil {
		return layers.WrittenImage{}, err
	}
	defer workspace.Close()
	request := backend.Request{Base: job.Base, Solution: job.Solution, Toolkit: job.Core, Ccache: options.Ccache}
	system, err := workspace.System(ctx, request.System())
	if err != nil {
		return layers.WrittenImage{}, err
	}
	return workspace.WriteImage(ctx, to, layers.Image{
		Systems:     []layers.NamedSystem{{System: system}},
		Files:       filesToPlan(job.Target.Repositories[0]),
		WithProgram: true,
	})
}

// filesToPlan is what gpudeb needs in a build system to reach the suite from there. Installing packages for that
// would change what a build finds.
func filesToPlan(suite archive.Repository) map[string]layers.ImageFile {
	sources := fmt.Sprintf("deb %s %s %s\n", redact.Text(suite.URI), suite.Suite, strings.Join(suite.Components, " "))
	files := map[string]layers.ImageFile{"etc/apt/sources.list": {Text: sources}}
	copied, _ := filepath.Glob(filepath.Join(archive.DistroInfoDir, "*.csv"))
	if strings.HasPrefix(suite.URI, "https:") {
		copied = append(copied, "/etc/ssl/certs/ca-certificates.crt")
	}
	for _, path := range copied {
		files[path[1:]] = layers.ImageFile{From: path}
	}
	return files
}
