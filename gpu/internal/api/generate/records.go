package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Releases that cannot be had are known only from records. The main one is the manual of AMD's HIPIFY, whose tables
// say when each name of CUDA and of ROCm came and went. A record counts only where the releases that were read bear
// it out.

// record is when something came and went. Either may be zero.
type record struct {
	part           string
	added, removed gpu.Release
}

func (r record) has(release gpu.Release) bool {
	return !release.Before(r.added) && (r.removed.IsZero() || release.Before(r.removed))
}

// olderCUDA is what HIPIFY leaves out. The libraries are from CMake's FindCUDA and FindCUDAToolkit, and the standards
// from its Compiler/NVIDIA-CUDA.
func olderCUDA() map[item]record {
	cuda := func(major int) gpu.Release { return gpu.Release{Major: major} }
	return map[item]record{
		{kind: api.Library, word: "nppi"}:          {"npp", cuda(0), cuda(9)},
		{kind: api.Library, word: "nppicom"}:       {"npp", cuda(9), cuda(11)},
		{kind: api.Library, word: "cublas_device"}: {"cublas", cuda(0), cuda(10)},
		{kind: api.Library, word: "nvgraph"}:       {runtimePart, cuda(0), cuda(11)},
		{kind: api.Header, word: "nvgraph.h"}:      {runtimePart, cuda(0), cuda(11)},
		{kind: api.Option, word: "std=c++14"}:      {api.Compiler, cuda(9), cuda(0)},
		{kind: api.Option, word: "std=c++17"}:      {api.Compiler, cuda(11), cuda(0)},
	}
}

// readRecords reads HIPIFY's tables. A row has a name of CUDA's and then ROCm's for it, and each name is followed by
// when it was added, deprecated, changed and removed.
func readRecords(dir string) (map[gpu.Toolkit]map[item]record, error) {
	const cudaColumn, rocmColumn, toRemoved = 1, 6, 4
	records := map[gpu.Toolkit]map[item]record{gpu.CUDA: olderCUDA(), gpu.HIP: {}}
	tables, _ := filepath.Glob(filepath.Join(dir, "*_supported_by_[HR][IO][PC].md"))
	if len(tables) == 0 {
		return nil, fmt.Errorf("%s holds none of HIPIFY's tables", dir)
	}
	for _, table := range tables {
		text, err := os.ReadFile(table)
		if err != nil {
			return nil, err
		}
		part := partOf(filepath.Base(table))
		if part == "" {
			continue // a library that the toolkit does not hold
		}
		for line := range strings.Lines(string(text)) {
			if cells := strings.Split(line, "|"); len(cells) > rocmColumn+toRemoved {
				noteRecord(records[gpu.CUDA], cells[cudaColumn], cells[cudaColumn+1], cells[cudaColumn+toRemoved], part)
				noteRecord(records[gpu.HIP], cells[rocmColumn], cells[rocmColumn+1], cells[rocmColumn+toRemoved], runtimePart)
			}
		}
	}
	return records, nil
}

// noteRecord takes the longest life that any row gives a name.
func noteRecord(records map[item]record, name, added, removed, part string) {
	i := item{kind: api.Name, word: strings.Trim(name, "`")}
	if !distinctive.MatchString(i.word) || ownedElsewhere.MatchString(i.word) {
		return
	}
	r := record{part: cmp.Or(partOf(i.word), part)}
	r.added, _ = gpu.ParseRelease(added)
	r.removed, _ = gpu.ParseRelease(removed)
	if earlier, known := records[i]; known {
		r.added = slices.MinFunc([]gpu.Release{r.added, earlier.added}, gpu.Release.Compare)
		if earlier.removed.IsZero() || !r.removed.IsZero() && r.removed.Before(earlier.removed) {
			r.removed = earlier.removed
		}
	}
	records[i] = r
}

// addBareHeaders records that the headers of ROCm's libraries could be included without their directory until 6.0
// (ROCm's "Linux Filesystem Hierarchy Standard reorganization"). Debian's packages never had those copies.
func addBareHeaders(records map[item]record, releases []*release) {
	rocm6 := gpu.Release{Major: 6}
	for _, r := range releases {
		for name := range r.files {
			dir, base, _ := strings.Cut(name, "/")
			if partOf(name) != dir || !strings.HasPrefix(base, dir) || filepath.Ext(base) != ".h" {
				continue
			}
			bare := item{kind: api.Header, word: base}
			if r.number.Before(rocm6) {
				r.part(dir).items[bare] = true
			}
			if r.number.Before(rocm6) || base == dir+".h" {
				records[bare] = record{part: dir, removed: rocm6}
			}
		}
	}
}

// calendar adds the records to what was read.
type calendar struct {
	records map[item]record
	horizon gpu.Release             // the last that the records know
	parts   map[*api.Part]*api.Part // each with all the releases up to that
}

func newCalendar(records map[item]record) *calendar {
	c := &calendar{records: records, parts: map[*api.Part]*api.Part{}}
	for _, r := range records {
		c.horizon = slices.MaxFunc([]gpu.Release{c.horizon, r.added, r.removed}, gpu.Release.Compare)
	}
	return c
}

// refine returns a fact that also covers the releases that were not read, if a record tells more of them.
func (c *calendar) refine(f api.Fact) api.Fact {
	r, recorded := c.records[item{f.Kind, f.Word, f.Detail}]
	if !recorded {
		return f
	}
	for i, release := range f.Part.Read {
		if (i == 0 || f.Part.Read[i-1].Before(c.horizon)) && r.has(release) != f.HoldsFor(release) {
			return f
		}
	}
	if c.parts[f.Part] == nil {
		all := lists.Without(f.Part.Toolkit.Descriptor().Releases, func(release gpu.Release) bool {
			return c.horizon.Before(release) && !slices.Contains(f.Part.Read, release)
		})
		c.parts[f.Part] = &api.Part{Toolkit: f.Part.Toolkit, Name: f.Part.Name, Read: all}
	}
	refined := f
	refined.Part = c.parts[f.Part]
	refined.In = where(refined.Part.Read, func(release gpu.Release) bool {
		if c.horizon.Before(release) {
			return f.HoldsFor(release)
		}
		return r.has(release)
	})
	return refined
}
