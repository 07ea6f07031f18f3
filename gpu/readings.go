package gpu

import (
	"cmp"
	"strings"
)

// nvccReading is what "make facts" has read from one release's own nvcc.
type nvccReading struct {
	release    Release
	gcc, clang int // the newest that it accepts, or 0 where its headers could not be had
	targets    string
}

// asRead stands for a number that withReadCompilers fills in.
const asRead = 0

func withReadCompilers(releases []CUDAFacts) []CUDAFacts {
	for _, reading := range nvccReadings {
		for i := range releases {
			if facts := &releases[i]; facts.Release == reading.release {
				facts.GCC.Newest = cmp.Or(facts.GCC.Newest, reading.gcc)
				facts.Clang.Newest = cmp.Or(facts.Clang.Newest, reading.clang)
			}
		}
	}
	return releases
}

// withReadTargets returns a row for each target that is written down or was read. Those that the newest nvcc lacks
// end with the last that has them.
func withReadTargets(written []targetRow) []targetRow {
	var rows []targetRow
	places := map[string]int{}
	for _, row := range written {
		for name := range strings.FieldsSeq(row.names) {
			row.names, places[name] = name, len(rows)
			rows = append(rows, row)
		}
	}
	for i, reading := range nvccReadings {
		last := reading.release
		if i == len(nvccReadings)-1 {
			last = Release{}
		}
		for name := range strings.FieldsSeq(reading.targets) {
			if _, listed := places[name]; !listed {
				places[name] = len(rows)
				rows = append(rows, targetRow{names: name, first: reading.release, evidence: "nvcc"})
			}
			rows[places[name]].last = last
		}
	}
	return rows
}
