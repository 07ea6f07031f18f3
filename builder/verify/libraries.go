package verify

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

func checkLibraries(ctx context.Context, b build) (finding.List, error) {
	index, err := b.job.Target.Index(ctx)
	if err != nil {
		return nil, err
	}
	return b.libraries(slices.Concat(b.job.Base.Install, b.job.Solution.Install), index), nil
}

// libraries refuses each shared library that a package links with, and that its Depends does not bring. Where the
// package recommends or suggests it, its maintainer meant it to be optional, and that is only noted.
// installed is what the packages were built with.
//
// A library's package is known by the name that Debian Policy (8.1) derives from its SONAME, or by providing that name
// or the SONAME. The libraries whose packages follow neither custom are listed as unchecked.
func (b build) libraries(installed []*archive.Package, suite *archive.Index) finding.List {
	index, _ := suite.Replacing(b.controls)
	owners := libraryOwners(installed)
	for _, object := range b.code.Objects {
		// A cell's own copy counts too, such as one that a program finds by its run path.
		for _, key := range []string{bare(object.Soname), bare(path.Base(object.Path))} {
			owners[key] = append(owners[key], b.controls[slices.Index(b.debs, object.Package)].Get("Package"))
		}
	}

	var findings finding.List
	unchecked := map[string]bool{}
	brought, offered := map[string]map[string]bool{}, map[string]map[string]bool{}
	for _, object := range b.code.Objects {
		control := b.controls[slices.Index(b.debs, object.Package)]
		name := control.Get("Package")
		if brought[name] == nil {
			optional, _ := relation.Parse(control.Get("Recommends") + "," + control.Get("Suggests")) // dpkg-deb took them
			brought[name] = closure(relation.Names(append(index.Essential(), name)...), index)
			offered[name] = closure(optional, index)
		}
		for _, soname := range object.Needed {
			candidates := owners[bare(soname)]
			isIn := func(set map[string]bool) bool {
				return slices.ContainsFunc(candidates, func(owner string) bool { return set[owner] })
			}
			if len(candidates) == 0 && !plaintext.HasAnyPrefix(soname, partsOfLibc...) {
				unchecked[soname] = true
			}
			if len(candidates) == 0 || isIn(brought[name]) {
				continue
			}
			f := finding.Errorf(finding.TagLibraryNotInDepends,
				"needs %s, but the Depends of %s does not bring %s", soname, name, candidates[0]).
				Remedyf("let dh_shlibdeps fill ${shlibs:Depends}, or add %s to Depends in debian/control", candidates[0])
			if isIn(offered[name]) {
				f = finding.Infof(finding.TagLibraryOptional,
					"needs %s, which %s only recommends or suggests", soname, name)
			}
			if f.Severity == finding.Error && isData(object.Path) {
				f.Severity = finding.Warning
			} else {
				brought[name][candidates[0]] = true // one finding for each package and library
			}
			findings = append(findings, f.At(path.Base(object.Package)+":"+object.Path, 0))
		}
	}
	if len(unchecked) > 0 {
		findings = append(findings, finding.Infof("library-unchecked",
			"no package is named after %s, so whether Depends brings it was not checked",
			strings.Join(slices.Sorted(maps.Keys(unchecked)), " or ")))
	}
	return findings
}

// isData reports whether a binary is an example or test data. The FHS allows none under /usr/share that is run.
func isData(file string) bool { return strings.HasPrefix(path.Join("/", file), "/usr/share/") }

// partsOfLibc begin the names of the other libraries in libc6, which every system has.
var partsOfLibc = strings.Fields(
	"ld-linux ld64.so ld.so libanl. libc. libdl. libm. libmvec. libpthread. libresolv. librt. libutil.")

// libraryOwners maps each bare name that the packages have or provide to their names.
func libraryOwners(packages []*archive.Package) map[string][]string {
	owners := map[string][]string{}
	for _, p := range packages {
		for _, item := range slices.Concat(relation.Names(p.Name), p.Provides) {
			key := bare(strings.TrimSuffix(item[0].Name, "t64"))
			owners[key] = append(owners[key], p.Name)
		}
	}
	return owners
}

// bare makes a SONAME and its package's name equal: libamdhip64.so.5 and libamdhip64-5.
func bare(name string) string {
	return strings.NewReplacer(".so", "", ".", "", "-", "", "_", "").Replace(strings.ToLower(name))
}

// closure is every package that some relations may bring. Each alternative counts, so that no finding is false.
func closure(wanted relation.List, index *archive.Index) map[string]bool {
	seen := map[string]bool{}
	for pending := wanted.Relations(); len(pending) > 0; pending = pending[1:] {
		for _, p := range index.Satisfiers(relation.Relation{Name: pending[0].Name}) {
			if !seen[p.Name] {
				seen[p.Name] = true
				pending = append(pending, slices.Concat(p.PreDepends, p.Depends).Relations()...)
			}
		}
		seen[pending[0].Name] = true
	}
	return seen
}
