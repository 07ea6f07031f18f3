package verify

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/internal/tool"
)

func checkLibraries(ctx context.Context, b build) (finding.List, error) {
	index, err := b.job.Target.Index(ctx)
	if err != nil {
		return nil, err
	}
	return Libraries(ctx, b.debs, b.code.Objects, slices.Concat(b.job.Base.Install, b.job.Solution.Install), index)
}

// Libraries warns of each shared library that a package links with, and that its Depends does not bring.
// objects are the ELF files in a cell's packages, and installed is what they were built with.
//
// A library's package is known by the name that Debian Policy (8.1) derives from its SONAME, or by providing that name
// or the SONAME. A library whose package follows neither custom gets no warning.
func Libraries(
	ctx context.Context, debs []string, objects []devicecode.Object, installed []*archive.Package, index *archive.Index,
) (finding.List, error) {
	own, nameOf, err := readControls(ctx, index.Arch(), debs)
	if err != nil {
		return nil, err
	}
	owners := libraryOwners(installed)
	for _, object := range objects {
		// A cell's own copy counts too, such as one that a program finds by its run path.
		for _, key := range []string{bare(object.Soname), bare(path.Base(object.Path))} {
			owners[key] = append(owners[key], nameOf[object.Package])
		}
	}

	var findings finding.List
	brought := map[string]map[string]bool{}
	for _, object := range objects {
		name := nameOf[object.Package]
		if brought[name] == nil {
			brought[name] = closure(name, own, index)
		}
		for _, soname := range object.Needed {
			candidates := owners[bare(soname)]
			isBrought := func(owner string) bool { return brought[name][owner] }
			if len(candidates) == 0 || slices.ContainsFunc(candidates, isBrought) {
				continue
			}
			brought[name][candidates[0]] = true // one warning for each package and library
			findings = append(findings, finding.Warnf("library-not-in-depends",
				"needs %s, but the Depends of %s does not bring %s", soname, name, candidates[0]).
				At(path.Base(object.Package)+":"+object.Path, 0).
				Remedyf("let dh_shlibdeps fill ${shlibs:Depends}, or add %s to Depends in debian/control", candidates[0]))
		}
	}
	return findings, nil
}

// readControls returns an index of the .debs, and each one's package name.
func readControls(ctx context.Context, arch string, debs []string) (*archive.Index, map[string]string, error) {
	var controls []string
	nameOf := map[string]string{}
	for _, deb := range debs {
		control, err := tool.Output(tool.DpkgDeb.Command(ctx, "--field", "--", deb))
		if err != nil {
			return nil, nil, err
		}
		controls = append(controls, string(control))
		nameOf[deb], _, _ = strings.Cut(path.Base(deb), "_")
	}
	own, err := archive.NewIndex(arch, strings.Join(controls, "\n"))
	return own, nameOf, err
}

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

// closure is every package that installing one may bring. Each alternative counts, so that no warning is false.
func closure(name string, own, index *archive.Index) map[string]bool {
	seen := map[string]bool{}
	pending := relation.Names(append(index.Essential(), name)...)
	for len(pending) > 0 {
		alternatives := pending[0]
		pending = pending[1:]
		for _, wanted := range alternatives {
			wanted = relation.Relation{Name: wanted.Name}
			for _, p := range slices.Concat(own.Satisfiers(wanted), index.Satisfiers(wanted)) {
				if !seen[p.Name] {
					seen[p.Name] = true
					pending = append(append(pending, p.PreDepends...), p.Depends...)
				}
			}
			seen[wanted.Name] = true
		}
	}
	return seen
}
