package control

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/patches/dep3"
)

const soundVariants = `# flavours
Variant: cuda
Toolkit: cuda (>= 11.0),
 nccl
Targets: sm_70
 sm_90
Architecture: amd64 arm64
Rename: foo foo-cuda
`

func TestAMistakeGetsItsLineAndTheNearestSpelling(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"Toolkit:", "Tookit:", "3: unknown field \"Tookit\"\n  did you mean Toolkit?"},
		{"Variant:", "Variants:", "2: unknown field \"Variants\"\n  did you mean Variant?"},
		{"nccl", "ncl", "4: unknown toolkit \"ncl\"\n  did you mean nccl?"},
		{"nccl", "rocm", "4: unknown toolkit \"rocm\"\n  did you mean hip?"},
		{"nccl", "libnccl-dev", "4: unknown toolkit \"libnccl-dev\"\n  did you mean nccl? gpudeb finds the packages"},
		{"nccl", "cuda-12-4", "4: unknown toolkit \"cuda-12-4\"\n  did you mean cuda (= 12.4)?"},
		{"11.0", "11.x", "3: \"11.x\" is not a release number"},
		{"(>= 11.0)", ">= 11.0", "3: "},
		{"nccl", "nccl [amd64]", "4: nccl [amd64]: a toolkit takes only a release"},
		{"sm_90", "sm90", "6: \"sm90\" is not a GPU target\n  did you mean sm_90?"},
		{"arm64", "aarch64", "7: \"aarch64\" is not an architecture to narrow to\n  did you mean arm64?"},
		{"amd64", "adm64", "7: \"adm64\" is not an architecture to narrow to\n  did you mean a"},
		{"foo foo-cuda", "fooo foo-cuda", "8: debian/control has no package fooo\n  did you mean foo?"},
		{"foo foo-cuda", "foo-cuda foo", "8: debian/control has no package foo-cuda\n  the old name comes first: foo foo-cuda"},
		{"nccl", strings.Repeat("nccl, ", limits.Choices), "3: there are more relations in the field than the limit"},
		{"foo foo-cuda", "foo -> foo-cuda", "8: expected an old and a new package name"},
		{"foo-cuda", "Foo_cuda", "8: \"Foo_cuda\" is not a package name\n  did you mean foo-cuda?"},
		{"Variant: cuda", "Variant: CUDA", "2: \"CUDA\" is not a variant name\n  did you mean cuda?"},
		{"Variant: cuda", "Variant: docs", "2: files in debian/ that end in .docs would be taken for this variant's"},
		{"Rename", "\nRename", "9: the stanza has no Variant field"},
		{"Rename", "\nVariant: cuda\nRename", "9: the variant cuda already has a stanza, on line 2"},
		{"Rename: foo foo-cuda\n", "", "2: the variant cuda would ship no package"},
		{"foo foo-cuda", "foo foo", "8: the variants base and cuda would both ship foo"},
		{"foo-cuda\n", "foo-gpu\n\nVariant: rocm\nRename: foo foo-gpu\n", "11: the variants cuda and rocm would both ship foo-gpu"},
		{"Rename", "Source: foo\nRename", "8: the variants base and cuda would both be the source package foo"},
	} {
		_, err := Read(debian(treetest.Files{"variants": strings.Replace(soundVariants, c.old, c.new, 1)}))
		if len(finding.From(err)) != 1 || !strings.HasPrefix(err.Error(), "debian/variants:"+c.want) {
			t.Errorf("%q: got %v\nwant %s", c.new, err, c.want)
		}
	}
}

func TestVariantsAsPeopleSaveThemReadAlike(t *testing.T) {
	for _, text := range []string{
		soundVariants, "\ufeff" + soundVariants, strings.ReplaceAll(soundVariants, "\n", " \r\n"), strings.ReplaceAll(soundVariants, " ", "\t"),
		strings.ToLower(soundVariants), strings.TrimSpace(soundVariants), strings.Replace(soundVariants, "sm_70", "sm_70,", 1) + "X-Note: why\n\n",
	} {
		v := read(t, treetest.Files{"variants": text}).Variants[1]
		got := fmt.Sprint(v.Name, " ", v.Source, " ", v.Profile, " ", v.Toolkit, " ", v.Targets, v.Architecture, v.Binaries)
		wantText(t, text, got, "cuda foo-cuda pkg.foo.cuda cuda (>= 11.0), nccl [sm_70 sm_90] [amd64 arm64] [foo-cuda]")
	}
}

func TestTheOldNameIsRefusedWhereTheRulesUseItAsAPackage(t *testing.T) {
	for text, refused := range map[string]bool{
		"\tcp x debian/foo/usr/bin":                                     true,
		"\t$(MAKE) DESTDIR=$(CURDIR)/debian/foo":                        true,
		"\tdh_install -pfoo x":                                          true,
		"\tdh_install --package foo x":                                  true,
		"\tdh_strip --no-package=foo":                                   true,
		"\tdh_makeshlibs -V'foo (>= 1)'":                                true,
		"ifneq ($(filter foo,$(shell dh_listpackages)),)":               true,
		"NAME := foo\nx:\n\tcp x debian/$(NAME)/":                       true,
		"NAME := foo\nx:\n\t./$(NAME) --help":                           false,
		"\t$(MAKE) foo && ./foo > usr/share/foo/x":                      false,
		"\tcp debian/foo.1 debian/foo-data/ # debian/foo/":              false,
		"\tcp x debian/$(or $(GPU_PACKAGE_FOO),foo)/":                   false,
		"GPU_PACKAGE_FOO ?= foo\nx:\n\tcp x debian/$(GPU_PACKAGE_FOO)/": false,
	} {
		_, err := Read(debian(treetest.Files{"variants": soundVariants, "rules": plainRules + text + "\n"}))
		if (err != nil) != refused || refused && !strings.HasPrefix(err.Error(), "debian/rules:4: this names the package foo") {
			t.Errorf("%q: got %v", text, err)
		}
	}
	_, err := Read(debian(treetest.Files{"control": libraryControl, "variants": libraryVariants, "rules": plainRules + "\tmy-tool libfoo-dev\n"}))
	if err == nil || !strings.HasPrefix(err.Error(), "debian/rules:4: this names the package libfoo-dev") {
		t.Errorf("a library's name: got %v", err)
	}
	_, err = Read(debian(treetest.Files{
		"control": strings.Replace(plainControl, "Package: foo", "Package: python3-foo", 1), "rules": plainRules + "export PYBUILD_NAME=foo\n",
		"variants": "Variant: cuda\nRename: python3-foo python3-foo-cuda\n",
	}))
	if err == nil || !strings.HasPrefix(err.Error(), "debian/rules:4: PYBUILD_NAME installs into the package python3-foo") {
		t.Errorf("PYBUILD_NAME: got %v", err)
	}
}

func TestRulesThatWorkOnALeftOutPackageGetAWarning(t *testing.T) {
	const guard = "ifneq ($(filter $(or $(GPU_PACKAGE_LIBFOO_DEV),libfoo-dev),$(shell dh_listpackages)),)\n"
	for text, want := range map[string]string{
		"x:\n\tdh_install \\\n\t -p foo-data a":                                "debian/rules:5: warning: this works on the package foo-data, which the variant cuda leaves out, so debhelper will fail",
		"x:\n\tdh_install -p$(GPU_PACKAGE_LIBFOO_DEV) a":                       "debian/rules:5: warning: this works on the package libfoo-dev, which the variant rocm leaves out",
		"x:\n\trm debian/foo-plugin/a":                                         "debian/rules:5: warning: this works on the package foo-plugin, which the variant base leaves out",
		"x:\n" + guard + "\tdh_install -p$(GPU_PACKAGE_LIBFOO_DEV) a\nendif":   "",
		"override_dh_install-indep:\n\tdh_install -pfoo-data a":                "",
		"x:\n\t-dh_install -pfoo-data a\n\tmkdir -p foo-data\n\t# -p foo-data": "",
	} {
		findings := library(t, treetest.Files{"rules": plainRules + text + "\n"}).Warnings
		if want == "" && len(findings) > 0 || want != "" && (len(findings) != 1 || !strings.HasPrefix(findings[0].Labelled(), want)) {
			t.Errorf("%q: got %v\nwant %s", text, findings, want)
		}
	}
}

func TestLintWarnsOfWhatHasNoEffect(t *testing.T) {
	findings, err := Lint(treetest.New(t, treetest.Files{
		"debian/control":  strings.Replace(plainControl, "cmake", "a <pkg.foo.cdua>,\n b <!pkg.foo.minimal>,\n c <pkg.foo-cuda.cuda>", 1),
		"debian/variants": soundVariants, "debian/rules.cuda": "",
	}))
	treetest.Must(t, err)
	wantText(t, "findings", findings.Error(), `debian/control:2: no variant turns on the profile pkg.foo.cdua
  did you mean pkg.foo.cuda?
debian/control:4: no variant turns on the profile pkg.foo-cuda.cuda
  did you mean pkg.foo.cuda?
debian/rules.cuda: debian/rules is never replaced, so this file has no effect
  use build profiles in debian/control, and GPU_VARIANT in debian/rules`)
}

func TestOnlyFor(t *testing.T) {
	flavour := &Flavour{Releases: map[string]string{"cuda": "12.4.1"}}
	for text, want := range map[string]bool{
		"cuda": true, "cuda (<< 9)": false, "cuda (= 12)": true, "cuda (<= 12.4)": true, "cuda (>> 12.4)": false, "cuda (>= 12.4.2)": false,
		"cuda (<< 12.10)": true, "hip (<< 99)": false, "hip | cuda": true, "cuda, debian (>= 14)": false, "Debian (= 13)": true, "ubuntu": false,
	} {
		condition, err := OnlyFor("a.patch", dep3.Parse([]byte("Description: x\nOnly-For: "+text+"\n")))
		if got := condition.Holds(flavour, "debian", "13"); err != nil || got != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	_, err := OnlyFor("a.patch", dep3.Parse([]byte("Description: x\nOnly-For: ubunto\n")))
	wantText(t, "a mistake", fmt.Sprint(err), "a.patch:2: unknown toolkit \"ubunto\"\n  did you mean ubuntu?")
}

func FuzzPackaging(f *testing.F) {
	f.Add(plainControl, soundVariants)
	f.Add(libraryControl, libraryVariants)
	index := repositories(f, "debian nvidia")
	f.Fuzz(func(t *testing.T, control, variants string) {
		p, err := Read(debian(treetest.Files{"control": control, "variants": variants}))
		if err != nil {
			if finding.From(err) == nil {
				t.Fatalf("not a finding: %v", err)
			}
			return
		}
		for _, v := range p.Variants {
			flavour, _ := p.Resolve(v, index, nil)
			if files, err := p.Render(flavour, "1-1"); err == nil {
				if twin, err := Read(files); err != nil || fmt.Sprint(twin.Variants[0].Binaries) != fmt.Sprint(v.Binaries) {
					t.Fatalf("%s: %v in\n%s", v.Name, err, files.text(controlFile))
				}
			}
		}
	})
}

func Example() {
	files := Files{}
	files.Put("debian/control", []byte("Source: foo\n\nPackage: libfoo0\nArchitecture: any\n"))
	files.Put("debian/variants", []byte("Variant: cuda\nToolkit: cuda\nRename: libfoo0 libfoo-cuda0\n"))
	packaging, _ := Read(files)
	for _, v := range packaging.Variants {
		fmt.Println(v.Name, v.Source, v.Binaries)
	}
	// Output:
	// base foo [libfoo0]
	// cuda foo-cuda [libfoo-cuda0]
}
