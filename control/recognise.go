package control

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// recognise returns the need that a package meets. For other packages it has no name.
func recognise(name string) gpu.Need {
	stem := withoutRelease(name)
	return lists.Find(gpu.Needs(), func(need gpu.Need) bool { return stem != "" && need.MetBy(stem) })
}

func withoutRelease(name string) string { return strings.TrimRight(name, "0123456789-.") }

// recogniseIn finds the toolkit among a build's dependencies, or among those that its development packages bring.
func (f *Flavour) recogniseIn(depends relation.List, index *archive.Index) {
	f.Toolchain.Layout = gpu.DebianLayout
	direct := choose(depends, index)
	var found needs
	for _, r := range direct {
		found = f.note(found, r, index)
	}
	if len(found.compilers()) == 0 {
		for _, r := range broughtBy(direct, index) {
			found = f.note(found, r, index)
		}
	}
	if !hasNamed(direct, "hipcc") && found.has(needCUDA) { // HIP's headers alone compile nothing
		found = found.on(needCUDA)
	}
	f.Toolchain.Toolkit = found.toolkit()
	if found.has(needCUDA) {
		release, _ := gpu.ParseRelease(f.Releases[needCUDA])
		used := f.usedCompiler(direct, index)
		// gpu.mk can name another compiler that the package brings, if nvcc's own choice does not work.
		brought := compilersIn(direct)
		at := slices.IndexFunc(brought, func(c gpu.Compiler) bool { return accepts(release, c) })
		if at >= 0 && used.Major > 0 && !accepts(release, used) {
			used = brought[at]
		}
		f.Toolchain.HostCompiler = used
	}
}

// choose takes of each set of alternatives the first that the index can satisfy, as apt does.
func choose(list relation.List, index *archive.Index) []relation.Relation {
	chosen := make([]relation.Relation, len(list))
	for i, either := range list {
		exists := func(r relation.Relation) bool { return len(either) == 1 || len(index.Satisfiers(r)) > 0 }
		chosen[i] = either[max(0, slices.IndexFunc(either, exists))]
	}
	return chosen
}

// broughtBy follows the dependencies of development packages and of the toolkits' own.
func broughtBy(direct []relation.Relation, index *archive.Index) []relation.Relation {
	queue, seen := slices.Clone(direct), map[string]bool{}
	for i := 0; i < len(queue); i++ {
		r := queue[i]
		if seen[r.Name] || !strings.HasSuffix(r.Name, "-dev") && recognise(r.Name).Name == "" {
			continue
		}
		seen[r.Name] = true
		queue = append(queue, choose(dependenciesOf(r.Name, index), index)...)
	}
	return queue[len(direct):]
}

// note records the need, if any, that a dependency meets.
func (f *Flavour) note(found needs, r relation.Relation, index *archive.Index) needs {
	need := recognise(r.Name)
	if need.Name == "" {
		return found
	}
	telling := r // the package whose version is the release
	if r.Name == need.Compiler && r.Name != need.Package || len(need.Through) > 0 {
		telling = relation.Relation{Name: need.Package}
	}
	switch satisfiers := index.Satisfiers(telling); {
	case len(satisfiers) == 0:
	case slices.Contains(need.AMD, withoutRelease(r.Name)): // this outweighs hipcc, which both repositories have
		f.Releases[need.Name], f.Toolchain.Layout = amdRelease(satisfiers[0]), gpu.AMDLayout
	case f.Releases[need.Name] == "":
		_, inName := cutNVIDIARelease(r.Name)
		f.Releases[need.Name] = cmp.Or(inName, upstreamRelease(satisfiers[0]))
		if strings.HasPrefix(r.Name, "cuda") {
			f.Toolchain.Layout = gpu.NVIDIALayout
		}
	}
	if r.Name == debianCUDAGCC {
		r.Name = debianCUDA
	}
	isCore := need.Name == needCUDA || need.Name == needCUDART || r.Name == need.Compiler
	if isCore && !hasNamed(f.Core.Relations(), r.Name) {
		f.Core = append(f.Core, relation.Alternatives{r})
	}
	return append(found, relation.Relation{Name: need.Name})
}

func hasNamed(relations []relation.Relation, prefix string) bool {
	return slices.ContainsFunc(relations, func(r relation.Relation) bool { return strings.HasPrefix(r.Name, prefix) })
}

// usedCompiler returns the host compiler that nvcc will find with these dependencies, or the zero one where that
// depends on apt's choices. NVIDIA's nvcc takes the default g++ unless the package brings another.
// Debian's takes one of the alternatives that its package depends on.
func (f *Flavour) usedCompiler(direct []relation.Relation, index *archive.Index) gpu.Compiler {
	if hasNamed(direct, debianCUDAGCC) {
		return pairedCompiler(index)
	}
	standard := compilersIn(dependenciesOf("g++", index).Relations())
	if f.Toolchain.Layout == gpu.NVIDIALayout {
		return cmp.Or(append(compilersIn(direct), standard...)...)
	}
	accepted := availableCompilers(dependenciesOf(debianCUDA, index).Relations(), index)
	for _, compiler := range slices.Concat(standard, compilersIn(direct)) {
		if compiler.Family == gpu.GCC && slices.Contains(accepted, compiler) {
			return compiler
		}
	}
	if hasNamed(direct, "clang") || hasNamed(direct, "hipcc") {
		return gpu.Compiler{}
	}
	return cmp.Or(accepted...)
}

func dependenciesOf(name string, index *archive.Index) relation.List {
	if versions := index.Lookup(name); len(versions) > 0 {
		return versions[0].Depends
	}
	return nil
}

// compilersIn returns the compilers in packages such as g++-13 and clang-17.
func compilersIn(relations []relation.Relation) []gpu.Compiler {
	var compilers []gpu.Compiler
	for _, r := range relations {
		stem, number, _ := strings.Cut(r.Name, "-")
		major, _ := strconv.Atoi(number)
		if family := map[string]string{"g++": gpu.GCC, "clang": gpu.Clang}[stem]; family != "" && major > 0 {
			compilers = append(compilers, gpu.Compiler{Family: family, Major: major})
		}
	}
	return compilers
}

func availableCompilers(relations []relation.Relation, index *archive.Index) []gpu.Compiler {
	isAbsent := func(c gpu.Compiler) bool { return len(index.Lookup(c.Package())) == 0 }
	return slices.DeleteFunc(compilersIn(relations), isAbsent)
}
