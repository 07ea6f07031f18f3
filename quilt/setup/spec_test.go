package setup

import (
	"fmt"
	"strings"
	"testing"
)

const exampleSpec = `Name: demo
Version: 1.0
Source: https://example.org/%{name}-%{version}.tar.gz
Source1: data.tar.xz
Patch: a.patch
Patch: b.patch
%prep
%autosetup -a 1 -p1
`

func Example() {
	recipe, _ := readSpec("demo.spec", exampleSpec)
	fmt.Printf("%v %s %q\n", recipe.Archives, recipe.PatchDir, recipe.Series)
	// Output: [{demo-1.0.tar.gz .} {data.tar.xz demo-1.0}] demo-1.0 "a.patch\nb.patch\n"
}

func TestWhatNeedsRunningIsRefused(t *testing.T) {
	for _, edit := range [][2]string{
		{"Patch: b.patch", "%if 0%{?fedora}\nPatch: b.patch\n%endif"},
		{"Version: 1.0", "Version: %(date)"},
		{"-p1", "-p%{level}"},
		{"%autosetup", "%ifarch s390x\n%autosetup"},
	} {
		if recipe, err := readSpec("demo.spec", strings.Replace(exampleSpec, edit[0], edit[1], 1)); err == nil {
			t.Errorf("%q gave %+v", edit[1], recipe)
		}
	}
}

func FuzzSpec(f *testing.F) {
	f.Add(exampleSpec + "%patch0 -R -P 1\n")
	f.Fuzz(func(t *testing.T, text string) {
		if recipe, err := readSpec("demo.spec", text); err == nil && strings.Contains(recipe.Series, "%") {
			t.Errorf("a macro is left in %q", recipe.Series)
		}
	})
}
