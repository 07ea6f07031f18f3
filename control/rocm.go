package control

import (
	"slices"
	"strings"

	"pault.ag/go/debian/version"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// meetFromAMD takes a need from AMD's own repository, unless the distribution has a release within the bounds n that
// is at least as new. held lists AMD's releases that are out of bounds.
func (f *Flavour) meetFromAMD(need gpu.Need, n needs, index *archive.Index) (met bool, held []string) {
	if len(need.AMD) == 0 || f.Toolchain.Layout != gpu.DebianLayout {
		return false, nil
	}
	for _, headers := range index.Lookup(need.AMD[0]) {
		release := amdRelease(headers)
		if !n.allow(release) {
			held = append(held, release)
			continue
		}
		if slices.ContainsFunc(index.Lookup(need.Package), func(own *archive.Package) bool {
			return n.allow(upstreamRelease(own)) && relation.CompareVersions(upstreamRelease(own), release) >= 0
		}) {
			break
		}
		f.Releases[need.Name], f.Toolchain.Layout = release, gpu.AMDLayout
		pins := pinAMD(headers, []string{need.AMD[0], need.Compiler, need.AMD[1]}, index)
		f.Added, f.Core = append(f.Added, pins...), append(f.Core, pins...)
		return true, nil
	}
	return false, held
}

// amdRelease reads ROCm's release from a version such as 6.4.43482.60400-47~22.04.
func amdRelease(pkg *archive.Package) string {
	release, _ := gpu.ParseRelease(pkg.Version)
	return release.String()
}

// pinAMD returns exact relations on the named packages of the same build as headers, and on those of their
// dependencies for which apt would take another version. Debian has packages of the same names with higher versions.
func pinAMD(headers *archive.Package, names []string, index *archive.Index) relation.List {
	whole, _ := version.Parse(headers.Version)
	build := whole.Version[strings.LastIndexByte(whole.Version, '.')+1:] + "-" + whole.Revision // each ends in it
	var pins relation.List
	for i, wanted := 0, len(names); i < len(names); i++ {
		versions := index.Lookup(names[i])
		at := slices.IndexFunc(versions, func(p *archive.Package) bool { return strings.HasSuffix(p.Version, build) })
		if at < 0 {
			continue
		}
		if i < wanted || at > 0 {
			pins = append(pins, relation.Alternatives{{Name: names[i], Op: "=", Version: versions[at].Version}})
		}
		for _, r := range versions[at].Depends.Relations() {
			names = lists.AppendNew(names, r.Name)
		}
	}
	return pins
}
