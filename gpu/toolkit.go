// Package gpu knows what each CUDA, ROCm and OpenCL release accepts, which GPU runs which code,
// and how to tell a build about its toolchain. It reads no files and runs no programs.
//
// Each toolkit has one [Descriptor], in a file of its own. Other code asks the descriptors.
package gpu

import (
	"cmp"
	"path"
	"slices"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// Toolkit is a way of programming GPUs, spelled as in debian/variants.
type Toolkit string

// descriptors lists the toolkits. Where a build has the libraries of several and the compiler of none,
// the first is the build's own.
var descriptors = []*Descriptor{&cudaToolkit, &hipToolkit, &hipOnCUDAToolkit, &openCLToolkit}

// Descriptor is what gpudeb knows of one toolkit. Descriptors are shared, and must not be changed.
type Descriptor struct {
	Toolkit Toolkit
	Title   string  // its name in a sentence
	Label   string  // what stands before its release in a package's version, if that is shown there
	Base    Toolkit // the toolkit that compiles its device code, if that is another
	// Needs are its parts. The first has the toolkit's own name.
	Needs []Need
	// Releases are the known ones, from old to new.
	Releases []Release

	// A toolkit that compiles device code ahead of time has targets.
	Vendor       string // whose GPUs they are
	TargetPrefix string
	targets      targetRules
	// Access is what a sandbox needs to run code on this machine's GPUs of that vendor.
	Access Access

	// configure adds the toolkit's variables to a build's settings. It is called for every build, since a build can
	// have several toolkits; compiles says whether this one makes the device code.
	configure func(s *settings, t Toolchain, compiles bool)
	// check finds the parts of a toolchain that do not fit each other. It is called for every build, and may be nil.
	check func(Toolchain) finding.List
}

// Access is what a program needs from the machine to reach a vendor's GPUs. The patterns are for [path.Match].
type Access struct {
	// Nodes are patterns of the device files. The first exists whenever the driver is loaded.
	Nodes []string
	// Sys are patterns of the directories in /sys in which the driver's libraries look for the devices.
	Sys []string
	// Libraries are patterns of the sonames that must be the machine's own, as they must match its kernel module.
	Libraries []string
	// Programs come with those libraries.
	Programs []string
	// Packages are those that the machine's libraries and programs stand for.
	Packages []string
	// CDIKind is the kind of the vendor's Container Device Interface files, which list the machine's nodes and libraries.
	CDIKind string
	// LateNode is a node that is made on first use, which a sandbox cannot do. The command MakeLateNode makes it.
	LateNode, MakeLateNode string
	// OpenCLLibrary is the one of the libraries that is an OpenCL driver.
	OpenCLLibrary string
	// ForcePortable is a setting of the environment that makes the driver pass over machine code, and compile PTX.
	ForcePortable string
	// OnCPU is the package of a driver that needs no GPU, and OnCPULibrary the pattern of its library.
	OnCPU, OnCPULibrary string
}

// Need is a part of a toolkit that Toolkit in debian/variants and Only-For in a patch can name.
type Need struct {
	Name string
	// Package is the distribution's package whose version is the need's release.
	Package string
	// Compiler is the distribution's package with the compiler of device code, if the need brings one.
	Compiler string
	// Through lists alternatives that bring Package, and that Build-Depends names in its place.
	Through []string
	// NVIDIA lists the packages of NVIDIA's repository, each without the release that ends its name.
	// The first is the need itself. The others make it equal to Package, and are taken where the repository has them.
	NVIDIA []string
	// AMD lists the packages of AMD's repository that are the need. The first tells its release.
	AMD []string
	// Aliases are further packages that show the need in Build-Depends, as patterns for [path.Match].
	Aliases []string

	release func(*Toolchain) *Release // where a toolchain holds its release
}

// MetBy reports whether a package in Build-Depends shows the need. A release at the end of its name is left out.
func (n Need) MetBy(name string) bool {
	nvidia := n.NVIDIA[:min(1, len(n.NVIDIA))]
	patterns := slices.Concat([]string{n.Package, n.Compiler}, n.Through, nvidia, n.AMD, n.Aliases)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// Descriptors lists every toolkit.
func Descriptors() []*Descriptor { return slices.Clone(descriptors) }

// Vendors lists the toolkits that have targets: one for each vendor of GPUs.
func Vendors() []*Descriptor {
	return slices.DeleteFunc(Descriptors(), func(d *Descriptor) bool { return d.Vendor == "" })
}

// Needs lists the needs of every toolkit.
func Needs() []Need { return lists.Gather(descriptors, func(d *Descriptor) []Need { return d.Needs }) }

// Descriptor returns what is known of the toolkit. That of an unknown toolkit has only its name.
func (t Toolkit) Descriptor() *Descriptor {
	for _, d := range descriptors {
		if d.Toolkit == t {
			return d
		}
	}
	return &Descriptor{Toolkit: t, Title: string(t)}
}

// Vendor returns the toolkit that has the targets of this one's GPUs, or nil if its code runs on any.
func (t Toolkit) Vendor() *Descriptor {
	if d := cmp.Or(t.Descriptor().Base, t).Descriptor(); d.Vendor != "" {
		return d
	}
	return nil
}

// Title is the toolkit's name in a sentence.
func (t Toolkit) Title() string { return t.Descriptor().Title }

// Known reports whether the table of facts holds the release.
func Known(toolkit Toolkit, release Release) bool {
	return slices.Contains(toolkit.Descriptor().Releases, release)
}

// LastKnown returns the newest release in the table of facts that is not after the given one, or the zero Release.
func LastKnown(toolkit Toolkit, release Release) Release {
	return lastUpTo(toolkit.Descriptor().Releases, release)
}

func lastUpTo(releases []Release, release Release) Release {
	for _, known := range slices.Backward(releases) {
		if !release.Before(known) {
			return known
		}
	}
	return Release{}
}

// CheckRelease warns of a release that the table of facts does not hold.
func CheckRelease(toolkit Toolkit, release Release) finding.List {
	releases := toolkit.Descriptor().Releases
	if len(releases) == 0 || slices.Contains(releases, release) {
		return nil
	}
	return finding.List{finding.Warnf(finding.TagUnknownToolkitRelease,
		"%s %s is unknown to this gpudeb, which knows %s to %s, so what is new in it is not checked",
		toolkit.Title(), release, releases[0], releases[len(releases)-1])}
}
