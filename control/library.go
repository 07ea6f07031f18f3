package control

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
)

// libraryPackages returns every version of each development package of a library, such as cuDNN.
func libraryPackages(library gpu.Need, index *archive.Index) []*archive.Package {
	all := slices.Clone(index.Lookup(library.Package))
	for _, name := range index.Names("lib" + library.Name) {
		if name != library.Package && library.MetBy(name) {
			all = append(all, index.Lookup(name)...)
		}
	}
	return all
}

// meetLibrary takes the build of a library that suits a CUDA release best, and of those the newest.
func (f *Flavour) meetLibrary(library gpu.Need, n needs, cuda cudaOffer, index *archive.Index) finding.List {
	var fitting []*archive.Package
	var held []string
	for _, pkg := range libraryPackages(library, index) {
		held = append(held, leadingNumbers(pkg.Version)+" for CUDA "+cmp.Or(builtFor(pkg), "as the distribution ships it"))
		if n.allow(leadingNumbers(pkg.Version)) && cuda.distance(pkg) >= 0 {
			fitting = append(fitting, pkg)
		}
	}
	if len(fitting) == 0 {
		const shown = 8
		slices.SortFunc(held, func(a, b string) int { return relation.CompareVersions(b, a) })
		problem := unavailable(n, held[:min(len(held), shown)], "package of it", index)
		problem.Message = strings.Replace(problem.Message, "not available", "not available for CUDA "+cuda.release, 1)
		return finding.List{problem}
	}
	best := slices.MinFunc(fitting, func(a, b *archive.Package) int {
		return cmp.Or(cuda.distance(a)-cuda.distance(b), relation.CompareVersions(b.Version, a.Version))
	})
	f.Releases[library.Name] = leadingNumbers(best.Version)
	if strings.Contains(best.Version, "+cuda") { // the next upload under this name may be for another CUDA
		f.Added = slices.Concat(f.Added, pin(best))
	} else {
		f.Added = slices.Concat(f.Added, dependOn(best, n, index))
	}
	return nil
}

// builtFor returns the CUDA release in a library's name (libcudnn9-dev-cuda-12) or version (2.21.5-1+cuda12.4), or "".
func builtFor(pkg *archive.Package) string {
	if _, release, found := strings.Cut(pkg.Name, "-cuda-"); found {
		return leadingNumbers(release)
	}
	_, release, _ := strings.Cut(pkg.Version, "cuda")
	return leadingNumbers(release)
}

// distance ranks a library's build for this release: 0 if it was made for it, more the further off it is, and
// negative if it cannot be used. Builds for one major release work with all of it; an older one is the safer choice.
func (o cudaOffer) distance(pkg *archive.Package) int {
	const newer = 100
	label := builtFor(pkg)
	built, _ := gpu.ParseRelease(label)
	have, _ := gpu.ParseRelease(o.release)
	switch {
	case label == "" && o.layout == gpu.DebianLayout: // the distribution built it with its own toolkit
		return 0
	case built.Major != have.Major:
		return -1
	case !strings.Contains(label, "."):
		return 0
	case built.Minor > have.Minor:
		return newer + built.Minor
	}
	return have.Minor - built.Minor
}
