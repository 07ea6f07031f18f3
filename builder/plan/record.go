package plan

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/source"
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
func (p planner) recordsInOut(c *Cell) []record {
	if p.Out == "" {
		return nil
	}
	var records []record
	variants, _ := os.ReadDir(filepath.Join(p.Out, c.Suite)) // none before the first build
	for _, variant := range variants {
		dir := filepath.Join(p.Out, c.Suite, variant.Name())
		if r, err := result.Read(dir); err == nil && r.Source == c.Source {
			records = append(records, recordOfResult(r))
		}
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			if strings.HasPrefix(file.Name(), c.Source+"_") && strings.HasSuffix(file.Name(), ".dsc") {
				records = append(records, recordInDsc(filepath.Join(dir, file.Name()))...)
			}
		}
	}
	return records
}

func recordOfResult(r result.Result) record {
	if r.Status != result.Built {
		return record{version: r.Version, inOut: true, unused: true}
	}
	return record{version: r.Version, inputHash: r.InputHash, inOut: true}
}

func recordInDsc(path string) []record {
	data, _ := os.ReadFile(path)
	dsc, err := deb822.Parse(path, data)
	if err != nil || len(dsc.Paragraphs) == 0 {
		return nil
	}
	return []record{{version: dsc.Paragraphs[0].Get("Version"), inputHash: dsc.Paragraphs[0].Get(source.InputField), inOut: true}}
}
