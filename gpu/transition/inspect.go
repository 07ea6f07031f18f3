package transition

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/progress"
)

// Inspector reads the device code of builds, which may be in the archive.
type Inspector struct {
	// Archive is called only for a NAME/SUITE.
	Archive  func() (*archive.Client, error)
	Progress progress.Sink
}

// Inspect reads the named files, directories and NAME/SUITEs. Each GPU that ran the older ones, if any are named,
// and does not run these is among the findings.
func (in Inspector) Inspect(ctx context.Context, names, older []string) (devicecode.Report, error) {
	old, err := in.read(ctx, older)
	if err != nil {
		return old, err
	}
	report, err := in.read(ctx, names)
	report.Findings = slices.Concat(old.Findings, report.Findings, devicecode.Lost(old, report))
	return report, err
}

// read fetches each NAME/SUITE that is not a file. The report names such a package without its directory.
func (in Inspector) read(ctx context.Context, names []string) (devicecode.Report, error) {
	var paths, shorter []string
	for _, given := range names {
		name, suiteName, _ := strings.Cut(given, "/")
		suite, err := archive.LookupSuite(suiteName)
		if err != nil || files.Exists(given) {
			paths = append(paths, given)
			continue
		}
		client, err := in.Archive()
		if err != nil {
			return devicecode.Report{}, err
		}
		fetched, err := client.FetchBinaries(ctx, name, suite, in.Progress)
		if err != nil {
			return devicecode.Report{}, err
		}
		paths, shorter = append(paths, fetched...), append(shorter, filepath.Dir(fetched[0])+"/", "")
	}
	report, err := devicecode.Inspect(ctx, in.Progress, paths...)
	shorten := strings.NewReplacer(shorter...).Replace
	for i, file := range report.Files {
		report.Files[i].Package = shorten(file.Package)
	}
	for i, problem := range report.Findings {
		report.Findings[i].File = shorten(problem.File)
	}
	return report, err
}
