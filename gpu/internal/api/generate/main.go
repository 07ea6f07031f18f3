// Generate reads the toolkits that scripts/fetch-toolkits has unpacked, and writes the table of package api and
// gpu/nvcc_generated.go. "make facts" runs it in the project's root.
package main

import (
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
	cuda, err := readToolkit(dir, gpu.CUDA)
	if err != nil {
		return err
	}
	hip, err := readToolkit(dir, gpu.HIP)
	if err != nil {
		return err
	}
	source, err := formatCompilers(cuda)
	if err != nil {
		return err
	}
	if err := os.WriteFile("gpu/nvcc_generated.go", source, 0o644); err != nil {
		return err
	}
	table := api.Format(slices.Concat(differences(cuda), differences(hip)))
	return os.WriteFile("gpu/internal/api/table.txt", []byte(table), 0o644)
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
			toolkit: toolkit, number: number, parts: map[string]*contents{},
			includes: map[string][]string{}, declarers: map[string][]string{},
		})
	}
	slices.SortFunc(releases, func(a, b *release) int { return a.number.Compare(b.number) })
	return releases, parallel.Each(releases, func(r *release) error {
		return r.read(filepath.Join(dir, r.number.String()))
	})
}
