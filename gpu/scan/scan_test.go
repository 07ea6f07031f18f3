package scan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/rogpeppe/go-internal/txtar"
)

func check(t testing.TB, goal string, files ...txtar.File) finding.List {
	t.Helper()
	words := strings.Fields(goal)
	toolchains, _, err := Goals(words[:1], words[1:])
	if err != nil {
		t.Fatal(err)
	}
	var tree Tree
	for _, f := range files {
		if err := tree.Add(f.Name, f.Data); err != nil {
			t.Fatal(err)
		}
	}
	findings, err := tree.Check(t.Context(), toolchains[0])
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func places(findings finding.List) []string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Severity))
	}
	return slices.Compact(lines)
}

// Each archive in testdata begins with a goal and its targets. Its lines that must be reported say ERROR or WARNING.
func TestTrees(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.txtar")
	if len(names) == 0 {
		t.Fatal("no cases")
	}
	for _, name := range names {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		var want []string
		for _, f := range archive.Files {
			for i, line := range strings.Split(string(f.Data), "\n") {
				for _, mark := range []string{"ERROR", "WARNING"} {
					if strings.Contains(line, mark) {
						want = append(want, fmt.Sprintf("%s:%d %s", f.Name, i+1, strings.ToLower(mark)))
					}
				}
			}
		}
		for saved, save := range map[string]func(string) string{
			"as it is":              func(text string) string { return text },
			"with CRLF and a BOM":   func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
			"with no final newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
		} {
			files := slices.Clone(archive.Files)
			for i := range files {
				files[i].Data = []byte(save(string(files[i].Data)))
			}
			got := places(check(t, string(archive.Comment), files...))
			missed := slices.DeleteFunc(slices.Clone(want), func(line string) bool { return slices.Contains(got, line) })
			extra := slices.DeleteFunc(got, func(line string) bool { return slices.Contains(want, line) })
			if len(missed)+len(extra) > 0 {
				t.Errorf("%s, %s: missed %q, extra %q", name, saved, missed, extra)
			}
		}
	}
}

func TestWhatIsNotScannedIsNamed(t *testing.T) {
	got := check(t, "cuda=13.0", txtar.File{Name: "big.cu", Data: make([]byte, MaxFileSize+1)}, txtar.File{Name: "wide.cu", Data: []byte("\xff\xfea\x00")},
		txtar.File{Name: "long.cu", Data: []byte(strings.Repeat(";", MaxTokens) + "cudaThreadExit();")})
	if len(got) != 3 || slices.ContainsFunc(got, func(f finding.Finding) bool { return f.Tag != "not-scanned" }) {
		t.Errorf("got %v", got)
	}
}

func TestDeepNestingEnds(t *testing.T) {
	const depth = 20000
	for _, prefix := range []string{
		strings.Repeat("#if 1\n", depth),
		"#if 0\n" + strings.Repeat("#elif 0\n", depth) + "#else\n",
		"#if " + strings.Repeat("(", depth) + "1" + strings.Repeat(")", depth) + "\n",
		"#define A A + A\n#if A\n",
	} {
		if got := check(t, "cuda=13.0", txtar.File{Name: "a.cu", Data: []byte(prefix + "cudaThreadExit();")}); len(got) != 1 {
			t.Errorf("%.20q: got %v", prefix, got)
		}
	}
}

func FuzzCheck(f *testing.F) {
	names, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range names {
		archive, _ := txtar.ParseFile(name)
		f.Add(archive.Files[0].Data, archive.Files[len(archive.Files)-1].Data)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		files := []txtar.File{{Name: "a.cu", Data: first}, {Name: "b.h", Data: second}, {Name: "Makefile", Data: first}, {Name: "setup.py", Data: second}}
		for _, found := range slices.Concat(check(t, "cuda=13.0", files...), check(t, "rocm=7.0", files...)) {
			if found.Line < 0 || found.Line > len(first)+len(second) || found.Message == "" {
				t.Errorf("got %+v", found)
			}
		}
	})
}

func TestTooManyMacrosAreRefused(t *testing.T) {
	found := check(t, "cuda=13.0", txtar.File{Name: "a.h", Data: []byte(strings.Repeat("#define A\n", maxDefines/2+1))},
		txtar.File{Name: "b.h", Data: []byte(strings.Repeat("#define B\n", maxDefines/2))})
	if len(found) != 1 || found[0].Tag != "too-large-to-scan" {
		t.Errorf("got %v", found)
	}
}

func TestTheTokensOfMacrosAreBoundedTogether(t *testing.T) {
	const each = MaxTokens - 100
	var files []txtar.File
	for i := range maxKept/each + 1 {
		files = append(files, txtar.File{Name: fmt.Sprint(i, ".cu"), Data: []byte("p.clockRate;\n#define A " + strings.Repeat(";", each))})
	}
	if found := check(t, "cuda=13.0", files...); len(found) != 1 || found[0].Tag != "too-large-to-scan" {
		t.Errorf("got %v", found)
	}
}
