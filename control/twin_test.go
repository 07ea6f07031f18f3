package control

import (
	"maps"
	"os/exec"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/treetest"
)

const libraryControl = `Source: foo
Section: science
Build-Depends: cmake,
# only the CPU build has tests
               libgtest-dev <!nocheck pkg.foo.base>,
               libssl-dev [linux-any] <pkg.foo.cuda !pkg.foo.minimal>
Build-Depends-Indep: doxygen

Package: foo-data
Architecture: all

Package: libfoo1.2
Section: libs
Architecture: any
Depends: ${shlibs:Depends}, foo-data (= ${source:Version})
Conflicts: libfoo-cuda1.2
Description: library

# the headers
Package: libfoo-dev
Architecture: amd64 i386
Depends: libfoo1.2 (= ${binary:Version}), extra <pkg.foo.rocm>
Breaks: libfoo1.2 (<< 1.0)
Provides: libfoo-dev (= ${binary:Version}) <pkg.foo.cuda>

Package: foo-plugin
Architecture: linux-any
Build-Profiles: <pkg.foo.cuda !pkg.foo.minimal>
`

const libraryVariants = `Variant: cuda
Toolkit: cuda, nccl
Targets: sm_90 sm_70
Architecture: amd64 arm64
Rename: libfoo1.2 libfoo-cuda1.2, libfoo-dev libfoo-cuda-dev

Variant: rocm
Source: foo-hip
Toolkit: hip
Rename: libfoo1.2 libfoo-rocm1.2
`

func library(t *testing.T, more treetest.Files) *Packaging {
	t.Helper()
	files := treetest.Files{"control": libraryControl, "variants": libraryVariants}
	maps.Copy(files, more)
	return read(t, files)
}

func TestTheTwinsControlFile(t *testing.T) {
	wantText(t, "cuda", render(t, library(t, nil), "cuda").text(controlFile), `Source: foo-cuda
Section: contrib/science
Build-Depends: cmake,
# only the CPU build has tests
               libssl-dev [linux-any] <!pkg.foo.minimal>,
               nvidia-cuda-toolkit-gcc,
               libnccl-dev
XB-X-GPU-Toolkit: cuda (= 12.4.1), nccl (= 2.22.3)
XB-X-GPU-Targets: sm_70 sm_90

Package: libfoo-cuda1.2
Section: contrib/libs
Architecture: amd64 arm64
Depends: ${shlibs:Depends}, foo-data (>= 1.2-3~), foo-data (<< 1.2-3.1~)
Conflicts: libfoo1.2, libfoo-rocm1.2
Replaces: libfoo1.2, libfoo-rocm1.2
Description: library (cuda variant)
 This package is the cuda variant. It is built with CUDA.

# the headers
Package: libfoo-cuda-dev
Architecture: amd64
Depends: libfoo-cuda1.2 (= ${binary:Version})
Breaks: libfoo1.2 (<< 1.0), libfoo-cuda1.2 (<< 1.0), libfoo-rocm1.2 (<< 1.0)
Provides: libfoo-dev (= ${binary:Version})
Conflicts: libfoo-dev
Replaces: libfoo-dev

Package: foo-plugin
Architecture: amd64 arm64
Build-Profiles: <!pkg.foo.minimal>
`)
}

func TestTheBaseConflictsWithItsTwinsAndKeepsTheRest(t *testing.T) {
	got := render(t, library(t, nil), Base).text(controlFile)
	for _, want := range []string{
		"Section: science\n", "libgtest-dev <!nocheck>\nBuild-Depends-Indep: doxygen\n\n", "foo-data (= ${source:Version})",
		"Conflicts: libfoo-cuda1.2, libfoo-rocm1.2\nReplaces: libfoo-cuda1.2, libfoo-rocm1.2\n",
	} {
		if !strings.Contains(got, want) || strings.Contains(got, "foo-plugin") {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

func TestAPackageWithoutVariantsKeepsItsControlFile(t *testing.T) {
	text := strings.Replace(libraryControl, "pkg.foo.base", " pkg.foo.other", 1)
	wantText(t, "control", render(t, read(t, treetest.Files{"control": text}), Base).text(controlFile), text)
}

func TestFilesFollowTheVariant(t *testing.T) {
	files := render(t, library(t, treetest.Files{
		"install": "the first stanza's", "libfoo1.2.install": "replaced", "libfoo1.2.install.cuda": "override", "libfoo1.2.install.rocm": "other",
		"libfoo-dev.docs": "README", "foo-plugin.docs": treetest.Link + "libfoo-dev.docs", "libfoo-dev.1": "a manual page",
		"libfoo-dev.links": "the base's", "libfoo-cuda-dev.links": "its own", "rules.cuda": "never used",
		"libfoo1.2.symbols":           "libfoo.so.1 libfoo1.2 #MINVER#\n* Build-Depends-Package: libfoo-dev\n libfoo-dev@Base 1.0\n",
		"libfoo1.2.lintian-overrides": "# libfoo1.2: why\nlibfoo1.2 binary: some-tag libfoo1.2\n", "source/lintian-overrides": "foo source: some-tag\n",
		"tests/control":  "Tests: t\nDepends: @, libfoo-dev, @builddeps@\n",
		"patches/series": "fix.rocm\n", "patches/fix.rocm": "a patch",
	}), "cuda")
	got := treetest.Files{}
	for name := range files {
		if name != controlFile && !strings.HasPrefix(name, "debian/gpu") {
			got[strings.TrimPrefix(name, "debian/")] = files.text(name)
		}
	}
	treetest.Equal(t, got, treetest.Files{
		"foo-data.install": "the first stanza's", "libfoo-cuda1.2.install": "override",
		"libfoo-cuda-dev.docs": "README", "foo-plugin.docs": "README", "libfoo-dev.1": "a manual page",
		"libfoo-cuda-dev.links": "its own", "rules.cuda": "never used",
		"libfoo-cuda1.2.symbols":           "libfoo.so.1 libfoo-cuda1.2 #MINVER#\n* Build-Depends-Package: libfoo-cuda-dev\n libfoo-dev@Base 1.0\n",
		"libfoo-cuda1.2.lintian-overrides": "# libfoo1.2: why\nlibfoo-cuda1.2 binary: some-tag libfoo1.2\n", "source/lintian-overrides": "foo-cuda source: some-tag\n",
		"tests/control":  "Tests: t\nDepends: @, libfoo-cuda-dev, @builddeps@\n",
		"patches/series": "fix.rocm\n", "patches/fix.rocm": "a patch",
		"rules": "#!/usr/bin/make -f\n" + includeLine + "%:\n\tdh $@\n",
	})
}

func TestRenderingAGeneratedSourceAgainChangesNothing(t *testing.T) {
	first := render(t, library(t, treetest.Files{"libfoo1.2.install": "usr/lib"}), "rocm")
	p, err := Read(first)
	treetest.Must(t, err)
	second := render(t, p, Base)
	for name := range first {
		wantText(t, name, second.text(name), first.text(name))
	}
}

func TestAHandWrittenGPUMakefileIsNotOverwritten(t *testing.T) {
	p := read(t, treetest.Files{"gpu.mk": "MINE = 1\n"})
	flavour, _ := p.Resolve(p.Variants[0], repositories(t, "debian"), nil)
	if _, err := p.Render(flavour, "1-1"); err == nil || !strings.HasPrefix(err.Error(), "debian/gpu.mk: gpudeb generates") {
		t.Errorf("got %v", err)
	}
}

func TestRulesWorkAsBeforeHoweverMakeReadsThem(t *testing.T) {
	const rules = `#!/usr/bin/make -f
SELF := $(lastword $(MAKEFILE_LIST))
first: ; @echo $(GPU_VARIANT)
by-name: ; @$(MAKE) -sf $(SELF) first
elsewhere: ; @$(MAKE) -sC debian -f $(CURDIR)/debian/rules first
relative: ; @cd debian && $(MAKE) -sf rules first
copied: ; @mkdir -p build && cp debian/rules build/Makefile && $(MAKE) -sC build first
binary: ; dh $@
`
	files, dir := render(t, library(t, treetest.Files{"rules": rules}), "rocm"), t.TempDir()
	treetest.Write(t, dir, treetest.Files{rulesFile: files.text(rulesFile), settingsFile: files.text(settingsFile)})
	for _, goal := range []string{"", "by-name", "elsewhere", "relative", "copied"} {
		out, err := exec.Command("make", append([]string{"-sC", dir, "-f", rulesFile}, strings.Fields(goal)...)...).CombinedOutput()
		if err != nil || string(out) != "rocm\n" {
			t.Errorf("%q: %v: %s", goal, err, out)
		}
	}
}

func TestTheIncludeOfAnEarlierGeneratedSourceIsReplaced(t *testing.T) {
	p := read(t, treetest.Files{"rules": "#!/usr/bin/make -f\ninclude debian/gpu.mk\nall:\n"})
	wantText(t, "rules", render(t, p, Base).text(rulesFile), "#!/usr/bin/make -f\n"+includeLine+"all:\n")
}

func TestRenameGivesAPackageAnotherNameEverywhere(t *testing.T) {
	const control = "Source: foo\n\nPackage: NAME\nArchitecture: any\n\nPackage: NAME-dbg\nArchitecture: any\nDepends: NAME (= ${binary:Version})\n"
	packaging := func(name string) treetest.Files {
		files := treetest.Files{
			"control":  strings.ReplaceAll(strings.ReplaceAll(control, "NAME-dbg", "libfoo1t64-dbg"), "NAME", name),
			"rules":    plainRules + "x:\n\tdh_makeshlibs -p" + name + " -V'" + name + " (>= 1)' debian/" + name + "/usr debian/" + name + ".install\n",
			"variants": "Variant: base\n", "changelog": "Rename to libfoo1t64\n", "tests/control": "Tests: t\nDepends: " + name + "\n",
			"libfoo1t64-dbg.links": "usr/share/doc/" + name + " usr/share/doc/libfoo1t64-dbg\n",
		}
		files[name+".install"], files[name+".symbols"] = "usr/lib", "libfoo.so.1 "+name+" #MINVER#\n libfoo1t64@Base 1\n"
		return files
	}
	files, got := read(t, packaging("libfoo1t64")).Rename(map[string]string{"libfoo1t64": "libfoo1"}), treetest.Files{}
	for name := range files {
		got[strings.TrimPrefix(name, "debian/")] = files.text(name)
	}
	treetest.Equal(t, got, packaging("libfoo1"))
}
