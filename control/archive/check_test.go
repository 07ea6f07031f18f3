package archive

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
)

func ExampleIndex_Check() {
	index, _ := NewIndex("amd64", `Package: hipcc
Version: 5.7
Architecture: amd64
Depends: clang (>= 17)

Package: clang
Version: 14
Architecture: amd64
`)
	_, err := index.Check(context.Background(), relation.Names("hipcc"), nil)
	fmt.Println(err)
	// Output:
	// the build dependency hipcc cannot be installed
	//   hipcc 5.7 needs clang (>= 17), which is not available; there is only clang 14
}

func TestCheck(t *testing.T) {
	for name, c := range map[string]struct {
		packages           []string
		depends, conflicts string
		want               string // the solution, or the explanation
	}{
		"the first alternative wins":             {[]string{"a 1", "b 1"}, "x | b | a", "", "b 1"},
		"a real package comes before a provider": {[]string{"a 1; Provides: v", "v 1"}, "v", "", "v 1"},
		"a versioned Provides meets a version":   {[]string{"a 1; Provides: v", "b 1; Provides: v (= 1), v (= 3)"}, "v (>= 2)", "", "b 1"},
		"an unversioned Provides does not": {[]string{"a 5; Provides: v"}, "v (>= 2)", "",
			"the build dependency v (>= 2) is not available; there is only v from a"},
		"an older version serves":                      {[]string{"a 2; Depends: gone", "a 1"}, "a", "", "a 1"},
		"a circle is no problem":                       {[]string{"a 1; Depends: b", "b 1; Pre-Depends: a"}, "a", "", "a 1, b 1"},
		"a package may conflict with what it provides": {[]string{"a 1; Provides: v; Conflicts: v"}, "v", "", "a 1"},
		"a conflict far down changes an early choice": {
			[]string{"a 1; Depends: c | d", "b 1", "c 1; Conflicts: e", "d 1; Breaks: e (<< 2)", "e 1"}, "a | b, e", "", "b 1, e 1"},
		"a versioned conflict spares an unversioned provider": {[]string{"a 1; Conflicts: v (<< 2)", "b 1; Provides: v"}, "a, b", "", "a 1, b 1"},
		"Build-Conflicts steers the choice":                   {[]string{"a 1", "b 1"}, "a | b", "a", "b 1"},
		"qualifiers of this architecture pass":                {[]string{"a 1; Multi-Arch: allowed", "b 1", "c 1; Conflicts: b:i386"}, "a:any, b:native, c:amd64", "", "a 1, b 1, c 1"},
		":any needs Multi-Arch: allowed": {[]string{"a 1"}, "a:any", "",
			"the build dependency a:any is not available; there is only a 1, which is not Multi-Arch: allowed"},
		"another architecture's package is none": {[]string{"a 1; Architecture: arm64", "b 1; Architecture: all"}, "b, a", "",
			"the build dependency a is not available"},
		"each missing dependency gets its chain": {[]string{"a 1; Depends: b | x", "b 1; Depends: a, c (>= 2)", "c 1"}, "a, c, y | z", "",
			"the build dependency a cannot be installed\n  a 1 needs b | x\n  b 1 needs c (>= 2), which is not available; there is only c 1\n" +
				"the build dependency y | z is not available"},
		"all that is missing is named": {[]string{"a 1; Depends: x, b, c", "b 1; Depends: x, y (>= 1)", "c 1"}, "a", "",
			"the build dependency a cannot be installed\n  a 1 needs x, which is not available\n  also not available: y (>= 1)"},
		"a conflict names both chains": {[]string{"a 1; Depends: b", "b 1; Breaks: c (<< 2)", "c 1"}, "a, c", "",
			"b 1 conflicts with c 1, as c (<< 2)\n  the build needs a, which needs b\n  the build needs c"},
		"two versions exclude each other": {[]string{"a 1; Depends: c (= 1)", "c 1", "c 2"}, "a, c (>= 2)", "",
			"c is needed in two versions, 2 and 1\n  the build needs c (>= 2)\n  the build needs a, which needs c (= 1)"},
		"Build-Conflicts is named": {[]string{"a 1; Depends: b", "b 1"}, "a", "b", "Build-Conflicts rules out b 1\n  the build needs a, which needs b"},
	} {
		t.Run(name, func(t *testing.T) {
			chosen, err := must(NewIndex("amd64", paragraphs(c.packages...))).Check(t.Context(), relations(c.depends), relations(c.conflicts))
			if err != nil {
				wantText(t, finding.From(err).Error(), c.want)
			} else {
				wantText(t, listed(chosen), c.want)
			}
		})
	}
}

func TestIndexFindsNamesThatBeginAlike(t *testing.T) {
	index := must(NewIndex("amd64", paragraphs("g++-13 1", "g 1; Essential: yes", "g++ 1:1; Provides: c++", "g++ 9", "g++ 9", "h 1")))
	wantText(t, listed(index.Lookup("g++")), "g++ 1:1, g++ 9")
	wantText(t, listed(index.Providers("c++")), "g++ 1:1")
	wantText(t, listed(index.Lookup("+c++")), "")
	wantText(t, fmt.Sprint(index.Names("g+"), index.Names(""), index.Essential()), "[g++ g++-13] [g g++ g++-13 h] [g]")
}

func TestIndexReadsFilesAsPeopleSaveThem(t *testing.T) {
	index := must(NewIndex("amd64", "\r\n# a note\r\npackage: a\r\nVERSION:\t1\r\nArchitecture: all\r\nDepends: b,\r\n\tc\r\n \r\nPackage: b\nVersion: 2\nArchitecture: all"))
	wantText(t, listed(index.Lookup("a"))+"; "+index.Lookup("a")[0].Depends.String()+"; "+listed(index.Lookup("b")), "a 1; b, c; b 2")
}

func TestAnEndlessParagraphIsRefused(t *testing.T) {
	_, err := NewIndex("amd64", "Package: a\n"+strings.Repeat(" "+strings.Repeat("x", 1<<20)+"\n", 17))
	wantError(t, err, "larger than the limit of 16 MiB")
}

func FuzzIndex(f *testing.F) {
	f.Add(paragraphs("a 1; Depends: b (>= 1) | v:any; Essential: yes", "b 1; Provides: v (= 2); Conflicts: a; Source: s (1)"), "a")
	f.Add("Package: a\nBinary: x, y\nBuild-Depends: b [amd64]\nChecksums-Sha256:\n 00 1 a_1.dsc\n", "deb [signed-by=/k a=b] file:/x ./")
	f.Fuzz(func(t *testing.T, text, line string) {
		if repository, err := parseLine(line); err == nil {
			_, _ = repository.localDir(), repository.String()
			must(parseLine(repository.Line()))
		}
		index := must(NewIndex("amd64", text))
		names := append(index.Names(""), line)
		if _, err := index.Check(t.Context(), relation.Names(names...), nil); err != nil && len(finding.From(err)) == 0 {
			t.Errorf("no explanation: %#v", err)
		}
		for _, name := range names {
			(&SourceIndex{index.listings}).Lookup(name)
		}
		parseSourcesStanza(deb822.Stanza(text))
	})
}
