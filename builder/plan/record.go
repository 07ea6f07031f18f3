package plan

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/builder/repo"
	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// record is a version that a cell's source package has had.
type record struct {
	version string
	// inputHash is empty if gpudeb did not make the package.
	inputHash string
	place     string
	// It is in the local repository, or among the results, or else in the archive.
	local, inOut bool
	// unused says that the version was planned, but no build under it succeeded.
	unused bool
	// withdrawn says that the local repository no longer has it. People may still have it installed.
	withdrawn bool
}

// records lists the versions that the cell's source package has had. It reads OUT and the local repository anew.
func (j *Job) records(ctx context.Context) ([]record, error) {
	sources, err := j.Target.Sources(ctx)
	if err != nil {
		return nil, err
	}
	var records []record
	for _, s := range sources.Lookup(j.Source) {
		r := record{version: s.Version, inputHash: s.InputHash, place: s.Suite, local: s.Suite == archive.InRepo}
		if r.local && j.rebuild {
			r.inputHash = ""
		}
		if r.local {
			r.place = "the local repository"
		}
		records = append(records, r)
	}
	if dir := j.work.options.Repo; dir != "" {
		withdrawn, err := repo.Repository{Dir: dir}.Withdrawn(j.Suite, j.Source)
		if err != nil {
			return nil, err
		}
		for _, version := range withdrawn {
			records = append(records, record{version: version, local: true, withdrawn: true})
		}
	}
	for _, r := range j.recordsInOut() {
		r.inOut, r.place = true, j.work.Out
		records = append(records, r)
	}
	return records, nil
}

// Unpublished returns the job, or if the local repository has its version already, the same job with a higher one.
// That is for building the same source again, as against a newer library.
func (j *Job) Unpublished(ctx context.Context) (*Job, error) {
	if !j.Buildable || !slices.ContainsFunc(j.known, func(r record) bool { return r.local && r.version == j.Version }) {
		return j, nil
	}
	again := j.work.newJob(j.Target, j.written)
	again.rebuild = true
	return again, again.fill(ctx)
}

// recordsInOut reads the result files and source packages of the cell's suite, whichever variant wrote them.
func (j *Job) recordsInOut() []record {
	var records []record
	suite := filepath.Dir(j.Dir)
	results, _ := fs.Glob(files.Dir(suite), "*/"+result.FileName)
	for _, name := range results {
		if r, err := result.Read(filepath.Join(suite, filepath.Dir(name))); err == nil && r.Source == j.Source {
			unused := r.Status != result.Built
			records = append(records, record{version: r.Version, inputHash: r.InputHash, unused: unused})
		}
	}
	sources, _ := fs.Glob(files.Dir(suite), "*/"+j.Source+"_*.dsc")
	for _, name := range sources {
		if m, err := dsc.Read(filepath.Join(suite, name)); err == nil {
			records = append(records, record{version: m.Version, inputHash: m.Get(dsc.InputField)})
		}
	}
	return records
}
