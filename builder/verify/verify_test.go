package verify

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/internal/testrepo"
)

func cuda(targets string) gpu.Toolchain {
	return gpu.Toolchain{Toolkit: gpu.CUDA, CUDA: gpu.Release{Major: 12, Minor: 4}, Targets: strings.Fields(targets)}
}

func file(path, code, ptx string) devicecode.File {
	return devicecode.File{Path: path, Code: strings.Fields(code), PTX: strings.Fields(ptx), Loose: filepath.Ext(path) != ""}
}

func summary(findings finding.List) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(f.Severity, " ", f.Tag, " ", f.File)))
	}
	return strings.Join(lines, "; ")
}

func TestTargets(t *testing.T) {
	hip := gpu.Toolchain{Toolkit: gpu.HIP, Targets: []string{"gfx90a", "gfx1030"}}
	type files = []devicecode.File
	for _, c := range []struct {
		claim     string
		toolchain gpu.Toolchain
		files     files
		want      string
	}{
		{"more than was declared is fine", cuda("sm_70 sm_90a"), files{file("/a", "sm_70 sm_80 sm_90a", "sm_80")}, ""},
		{"each program needs each target", cuda("sm_70 sm_90"), files{file("/a", "sm_70 sm_90", ""), file("/b", "sm_70", "")}, "error target-missing /b"},
		{"PTX does not stand for a target", cuda("sm_90"), files{file("/a", "sm_52", "sm_90")}, "error target-missing /a"},
		{"an older chip's code does not either", cuda("sm_86"), files{file("/a", "sm_80", "")}, "error target-missing /a"},
		{"loose files share the targets", cuda("sm_70 sm_90"), files{file("/d/a.cubin", "sm_70", ""), file("/d/b.ptx", "", "sm_80")}, ""},
		{"loose files must cover them", cuda("sm_70 sm_90"), files{file("/d/b.ptx", "", "sm_80")}, "error target-missing /d"},
		{"an AMD target's features do not matter", hip, files{file("/a", "gfx90a:xnack- gfx1030", "")}, ""},
		{"another vendor's code is not the declared one", hip, files{file("/a", "sm_70", "")}, "error no-device-code"},
		{"a variant with no toolkit has no device code", gpu.Toolchain{}, files{file("/a", "gfx90a", "")}, "error unexpected-device-code /a"},
		{"nvcc's default is a warning", cuda(""), files{file("/a", "sm_52", "sm_52")}, "warning default-target /a"},
		{"the package's own choice stands", cuda(""), files{file("/a", "sm_52 sm_80", "sm_80")}, ""},
		{"a toolkit without targets needs no code", cuda(""), nil, ""},
	} {
		if got := summary(Targets(c.toolchain, c.files)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.claim, got, c.want)
		}
	}
}

func TestLibraries(t *testing.T) {
	var paragraphs []string
	for _, fields := range []string{
		"base-files\nEssential: yes\nDepends: libc6", "libc6", "libcublas12", "libamdhip64-5", "libpng16-16t64",
		"ocl-icd-libopencl1\nProvides: libopencl1", "runtime\nDepends: libamdhip64-5",
	} {
		paragraphs = append(paragraphs, "Package: "+fields+"\nVersion: 1\nArchitecture: amd64\n")
	}
	index, err := archive.NewIndex("amd64", strings.Join(paragraphs, "\n"))
	if err != nil {
		t.Fatal(err)
	}
	var installed []*archive.Package
	for _, name := range index.Names("") {
		installed = append(installed, index.Lookup(name)...)
	}
	dir := t.TempDir()
	program, library := filepath.Join(dir, "app_1_amd64.deb"), filepath.Join(dir, "libown_1_amd64.deb")
	for path, control := range map[string]string{program: "Package: app\nDepends: runtime\n", library: "Package: libown\nSuggests: runtime\n"} {
		if _, err := testrepo.Deb(path, control+"Version: 1\nArchitecture: amd64\n"); err != nil {
			t.Fatal(err)
		}
	}
	b, err := examine(t.Context(), []string{program, library})
	b.code.Objects = []devicecode.Object{
		{Package: program, Path: "/usr/bin/app", Needed: strings.Fields(
			"libc.so.6 libm.so.6 libamdhip64.so.5 libprivate.so libcublas.so.12 libpng16.so.16 libOpenCL.so.1 libown.so.1")},
		{Package: program, Path: "/usr/lib/app/libprivate.so", Needed: []string{"libcublas.so.12"}},
		{Package: library, Path: "/usr/lib/libown.so.1.0", Soname: "libown.so.1", Needed: []string{"libamdhip64.so.5", "libz.so.1"}},
	}
	var lacking []string
	for _, f := range b.libraries(installed, index) {
		if f.Severity == finding.Error {
			lacking = append(lacking, f.Message[strings.LastIndex(f.Message, " ")+1:])
		} else {
			lacking = append(lacking, f.Tag)
		}
	}
	if got, want := strings.Join(lacking, " "), "libcublas12 libpng16-16t64 ocl-icd-libopencl1 libown library-optional library-unchecked"; err != nil || got != want {
		t.Errorf("warned of %q, %v; want %q", got, err, want)
	}
}

func ExampleTargets() {
	toolchain := gpu.Toolchain{Toolkit: gpu.CUDA, Targets: []string{"sm_70", "sm_90"}}
	findings := Targets(toolchain, []devicecode.File{{Path: "/usr/bin/app", Code: []string{"sm_70"}}})
	fmt.Println(findings[0].File, findings[0].Message)
	// Output: /usr/bin/app has no code for sm_90, which the variant declares
}

func TestAStubOfTheDriverIsAnErrorWhereProgramsFindIt(t *testing.T) {
	program := devicecode.Object{Path: "/usr/lib/demo/bin/demo", RunPath: []string{"$ORIGIN/../stubs"}}
	for dir, fails := range map[string]bool{"/usr/lib/demo/stubs": true, "/usr/lib/x86_64-linux-gnu": true, "/usr/share/demo": false} {
		found := Stubs([]devicecode.Object{program, {Path: dir + "/libcuda.so.1", Soname: "libcuda.so.1", Stub: true}})
		if len(found) != 1 || found.HasErrors() != fails {
			t.Errorf("%s: got %v", dir, found)
		}
	}
}
