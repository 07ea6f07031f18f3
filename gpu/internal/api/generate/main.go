// Generate reads the toolkits that scripts/fetch-toolkits has unpacked, and writes the tables of package api and
// gpu/nvcc_generated.go. "make facts" runs it in the project's root. It needs g++.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/internal/parallel"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: generate DIR")
		os.Exit(2)
	}
	if err := generate(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func generate(dir string) error {
	records, err := readRecords(filepath.Join(dir, "records"))
	if err != nil {
		return err
	}
	var facts []api.Fact
	var includes []*api.Includes
	var compilers []byte
	for _, toolkit := range []gpu.Toolkit{gpu.CUDA, gpu.HIP} {
		releases, err := readToolkit(dir, toolkit)
		if err != nil {
			return err
		}
		if toolkit == gpu.CUDA {
			if compilers, err = formatCompilers(releases); err != nil {
				return err
			}
		} else {
			addBareHeaders(records[toolkit], releases)
		}
		table, err := includesOf(releases)
		if err != nil {
			return err
		}
		facts, includes = append(facts, differences(releases, records[toolkit])...), append(includes, table)
	}
	return errors.Join(
		os.WriteFile("gpu/nvcc_generated.go", compilers, 0o644),
		os.WriteFile("gpu/internal/api/table.txt", []byte(api.Format(facts)), 0o644),
		os.WriteFile("gpu/internal/api/includes.txt", []byte(api.FormatIncludes(includes...)), 0o644))
}

// readToolkit reads each directory DIR/TOOLKIT/RELEASE, and returns them from old to new.
func readToolkit(dir string, toolkit gpu.Toolkit) ([]*release, error) {
	dir = filepath.Join(dir, string(toolkit))
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var releases []*release
	for _, entry := range entries {
		number, err := gpu.ParseRelease(entry.Name())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
		releases = append(releases, &release{
			toolkit: toolkit, number: number, parts: map[string]*contents{}, files: map[string]string{},
			vocabulary: newVocabulary(),
		})
	}
	slices.SortFunc(releases, func(a, b *release) int { return a.number.Compare(b.number) })
	return releases, parallel.Each(releases, func(r *release) error {
		return r.read(filepath.Join(dir, r.number.String()))
	})
}
