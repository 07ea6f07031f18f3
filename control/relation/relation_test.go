package relation_test

import (
	"fmt"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/relation"
)

func Example() {
	list, _ := relation.Parse("cmake, nvidia-cuda-toolkit (>= 11) [amd64 arm64], catch2 <!nocheck> | doctest-dev")
	fmt.Println(list.Reduce("amd64", nil))
	fmt.Println(list.Reduce("riscv64", []string{"nocheck"}))
	// Output:
	// cmake, nvidia-cuda-toolkit (>= 11), catch2 | doctest-dev
	// cmake, doctest-dev
}

func parse(t *testing.T, text string) relation.List {
	t.Helper()
	list, err := relation.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestPrintsWhatItReadInDpkgsForm(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "",
		" ,a,\r\n\tb , ,":                   "a, b",
		"foo[amd64]<!nocheck>":              "foo [amd64] <!nocheck>",
		"g++:native(>=4:12~)[linux-any]|cc": "g++:native (>= 4:12~) [linux-any] | cc",
		"a ( < 1 ), b (> 2), c (<<3)":       "a (<= 1), b (>= 2), c (<< 3)",
		"a [ !i386  !armel ] < x !y > <z>":  "a [!i386 !armel] <x !y> <z>",
		"${misc:Depends}, lib${so}-dev (= ${binary:Version})": "${misc:Depends}, lib${so}-dev (= ${binary:Version})",
	} {
		if got := parse(t, text).String(); got != want {
			t.Errorf("%q prints as %q, want %q", text, got, want)
		}
	}
}

func TestAMistakeIsNamedWithItsItem(t *testing.T) {
	for text, want := range map[string]string{
		"b c": `expected ","`, "b (1.0)": "one of <<", "b (>= )": "a version", "b (>= 1": `")"`, "b |": "a package name",
		"b []": "an architecture", "b [amd64": `or "]"`, "b <>": "a build profile", "b [amd64] (>= 1)": "the order is",
		"${b": "not closed", "-b": "starts with a letter", "b:": `after ":"`, "b\x00": `expected ","`, "b (=> 1)": "a version",
	} {
		_, err := relation.Parse("a,\n" + text)
		if err == nil || strings.Contains(err.Error(), `"a,`) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q about the second item", text, err, want)
		}
	}
}

func TestReduceAgreesWithDpkg(t *testing.T) {
	const text = "a [amd64], b [!amd64 !i386], c [linux-any] <!nocheck>, d <nocheck stage1> <cross>, e [any-arm] | f, g <!stage1> | h <stage1>"
	for _, arch := range []string{"amd64", "armhf", "hurd-i386"} {
		for _, profiles := range [][]string{nil, {"nocheck"}, {"nocheck", "stage1"}} {
			want, err := exec.Command("perl", slices.Concat([]string{"-MDpkg::Deps", "-e",
				`print deps_parse(shift, build_dep => 1, reduce_restrictions => 1, host_arch => shift, build_profiles => \@ARGV)`,
				text, arch}, profiles)...).Output()
			if got := parse(t, text).Reduce(arch, profiles).String(); err != nil || got != string(want) {
				t.Errorf("%s %v: got %q, dpkg has %q (%v)", arch, profiles, got, want, err)
			}
		}
	}
}

func TestWildcardsAgreeWithDpkg(t *testing.T) {
	wildcards := strings.Fields("any linux-any any-amd64 any-arm any-arm64 any-i386 hurd-any gnu-linux-any musl-any-any " +
		"any-mips64el any-powerpc eabihf-any-any-arm base-any-any-any linux-amd64 amd64 armhf kfreebsd-any")
	archs := strings.Fields("amd64 arm64 armel armhf i386 x32 mips64el mipsn32el mipsel powerpc ppc64el riscv64 loong64 s390x " +
		"hurd-i386 hurd-amd64 musl-linux-armhf musl-linux-amd64")
	out, err := exec.Command("perl", "-MDpkg::Arch=debarch_is", "-e",
		`for $a (split " ", $ARGV[0]) { print debarch_is($a, $_) ? 1 : 0 for split " ", $ARGV[1] }`,
		strings.Join(archs, " "), strings.Join(wildcards, " ")).Output()
	if err != nil {
		t.Fatal(err)
	}
	for i, arch := range archs {
		for j, wildcard := range wildcards {
			if want := out[i*len(wildcards)+j] == '1'; relation.MatchArch(arch, wildcard) != want {
				t.Errorf("%s against %s: want %t", arch, wildcard, want)
			}
		}
	}
}

func TestResolvingSomeProfilesKeepsTheOthers(t *testing.T) {
	got := parse(t, "a <on>, b <off>, c <on !nocheck>, d [amd64] <off> <cross>, e <!off> <cross>, f <!on> | g").
		ResolveProfiles(func(profile string) (bool, bool) { return profile == "on", profile == "on" || profile == "off" })
	if want := "a, c <!nocheck>, d [amd64] <cross>, e, g"; got.String() != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestVersionConditions(t *testing.T) {
	for op, want := range map[string][3]bool{
		"<<": {true, false, false}, "<=": {true, true, false}, "=": {false, true, false}, ">=": {false, true, true}, ">>": {false, false, true},
	} {
		r := relation.Relation{Op: op, Version: "2.0-1"}
		if got := [3]bool{r.Allows("2.0-1~bpo12+1"), r.Allows("0:2.00-1"), r.Allows("1:1")}; got != want {
			t.Errorf("%s: got %v, want %v", op, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a:any (>= 1:2-3) [!amd64 linux-any] <!x y> <z> | ${b:c}, d")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = relation.ParseFormula(text)
		list, err := relation.Parse(text)
		if err != nil {
			return
		}
		list.Reduce("amd64", []string{"x"})
		if again := parse(t, list.String()); !reflect.DeepEqual(again, list) {
			t.Errorf("%q prints as %q, which reads as %q", text, list, again)
		}
	})
}
