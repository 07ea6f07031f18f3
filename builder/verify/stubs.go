package verify

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
)

func checkStubs(_ context.Context, b build) (finding.List, error) { return Stubs(b.code.Objects), nil }

// Stubs finds copies of the toolkit's stand-ins for the driver among a cell's objects. They serve only for linking:
// a program that loads one finds no GPU. That is an error where the dynamic linker would find it, and else a warning.
func Stubs(objects []devicecode.Object) finding.List {
	var searched []string
	for _, object := range objects {
		origin := strings.NewReplacer("$ORIGIN", path.Dir(object.Path), "${ORIGIN}", path.Dir(object.Path))
		for _, dir := range object.RunPath {
			searched = append(searched, path.Clean(origin.Replace(dir)))
		}
	}
	var findings finding.List
	for _, object := range objects {
		if !object.Stub {
			continue
		}
		dir := path.Dir(object.Path)
		standard := strings.TrimPrefix(dir, "/usr")
		inMultiarch, _ := path.Match("/lib/*-linux-*", standard)
		problem := finding.Warnf("driver-stub-shipped",
			"this is the toolkit's stub of %s, and a program that loads it finds no GPU", object.Soname)
		if standard == "/lib" || inMultiarch || slices.Contains(searched, dir) {
			problem.Severity = finding.Error
		}
		findings = append(findings, problem.At(path.Base(object.Package)+":"+object.Path, 0).
			Remedyf("link with the stub, but leave it out of the package and its directory out of the run path"))
	}
	return findings
}
