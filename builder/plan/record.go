package plan

import (
	"io/fs"
	"path/filepath"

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
}

func recordsOf(sources []archive.Source) []record {
	records := make([]record, len(sources))
	for i, s := range sources {
		records[i] = record{version: s.Version, inputHash: s.InputHash, place: s.Suite, local: s.Local}
		if s.Local {
			records[i].place = "the local repository"
		}
	}
	return records
}

// recordsInOut reads the result files and source packages of the cell's suite, whichever variant wrote them.
func (j *Job) recordsInOut() []record {
	var records []record
	suite := filepath.Dir(j.Dir)
	results, _ := fs.Glob(files.Dir(suite), "*/"+result.FileName)
	for _, name := range results {
		if r, err := result.Read(filepath.Join(suite, filepath.Dir(name))); err == nil && r.Source == j.Source {
			unused := r.Status != result.Built
			records = append(records, record{version: r.Version, inputHash: r.InputHash, inOut: true, unused: unused})
		}
	}
	sources, _ := fs.Glob(files.Dir(suite), "*/"+j.Source+"_*.dsc")
	for _, name := range sources {
		if m, err := dsc.Read(filepath.Join(suite, name)); err == nil {
			records = append(records, record{version: m.Version, inputHash: m.Get(dsc.InputField), inOut: true})
		}
	}
	return records
}
