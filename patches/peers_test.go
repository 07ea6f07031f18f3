package patches

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

var (
	rounds = flag.Int("rounds", 300, "generated cases in each comparison with GNU patch, GNU diff and git")
	seed   = flag.Uint64("seed", 1, "of the generated cases")
)

// generator makes files and edits. A small vocabulary gives look-alike places.
type generator struct {
	*rand.Rand
	words int
}

func newGenerator(round int) generator {
	g := generator{Rand: rand.New(rand.NewPCG(*seed, uint64(round)))}
	g.words = []int{4, 12, 60, 10000}[g.IntN(4)]
	return g
}

func (g generator) line() []byte {
	switch n := g.IntN(g.words); {
	case g.IntN(12) == 0:
		return []byte("\n")
	case n%4 == 0:
		return fmt.Appendf(nil, "f%d()\n", n)
	default:
		return fmt.Appendf(nil, "\tw %d;\n", n)
	}
}

func (g generator) lines(n int) (lines [][]byte) {
	for range n {
		lines = append(lines, g.line())
	}
	return lines
}

func (g generator) file() []byte { return g.maybeUnterminated(g.lines(g.IntN(70))) }

func (g generator) maybeUnterminated(lines [][]byte) []byte {
	data := AppendLines(nil, lines...)
	if g.IntN(15) == 0 {
		return bytes.TrimSuffix(data, newline)
	}
	return data
}

func (g generator) edit(data []byte, times int) []byte {
	lines := SplitLines(data)
	for range times {
		at := g.IntN(len(lines) + 1)
		lines = slices.Replace(lines, at, min(len(lines), at+g.IntN(3)), g.lines(g.IntN(4))...)
	}
	return g.maybeUnterminated(lines)
}

// peer runs a program in dir, after writing files there, and returns its output and exit status.
func peer(t *testing.T, dir string, files map[string][]byte, program string, args ...string) (string, int) {
	t.Helper()
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, []string{"LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatalf("%v: install the Debian packages patch, diffutils and git", err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func mustApply(t *testing.T, text string, tree Tree, o Options) *Result {
	t.Helper()
	p, err := Parse("p", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	r, err := Apply(p, tree, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func oneFile(data string) MapTree { return MapTree{"f": {Data: []byte(data), Mode: 0o644}} }

const unifiedHead, contextHead = "--- a/f\n+++ b/f\n", "*** a/f\n--- b/f\n"

func TestApplyAgreesWithGNUPatch(t *testing.T) {
	dir := t.TempDir()
	tally := map[string]int{}
	for round := range *rounds {
		g := newGenerator(round)
		before := g.file()
		after := g.edit(before, 1+g.IntN(4))
		format := DiffOptions{Context: []int{3, 3, 3, 2, 1, 0, 5}[g.IntN(7)], Headings: g.IntN(2) == 0}
		format.ContextFormat = format.Context > 0 && g.IntN(5) == 0
		text := choice(format.ContextFormat, contextHead, unifiedHead) + string(Diff(before, after, format))
		if bytes.Equal(before, after) {
			continue
		}
		o := Options{Strip: 1, Fuzz: []int{2, 2, 0, 1, 3}[g.IntN(5)], Reverse: g.IntN(5) == 0}
		args := []string{"-f", "-p1", "--no-backup-if-mismatch", "-ip", fmt.Sprint("-F", o.Fuzz)}
		if o.Reverse {
			before, after, args = after, before, append(args, "-R")
		}
		if g.IntN(10) == 0 {
			before = after
		}
		target := g.edit(before, g.IntN(5))

		r := mustApply(t, text, oneFile(string(target)), o)
		if r.anyHunk(func(h HunkResult) bool { return h.Status == Ambiguous || h.Status == AlreadyThere }) {
			tally["guess refused"]++
			o.Guess = true
			r = mustApply(t, text, oneFile(string(target)), o)
		}
		os.Remove(filepath.Join(dir, "f.rej"))
		said, status := peer(t, dir, map[string][]byte{"f": target, "p": []byte(text)}, "patch", args...)
		if status != 0 && status != 1 {
			tally["GNU patch gave up"]++
			continue
		}
		patched, _ := os.ReadFile(filepath.Join(dir, "f"))
		rejects, _ := os.ReadFile(filepath.Join(dir, "f.rej"))
		ours := r.Files[0].Rejects
		if bytes.Contains(ours, []byte(`\ No newline`)) {
			rejects = ours // GNU patch leaves the marker out, and so garbles its rejects
		}
		got := fmt.Sprintf("ok %v\n%s--\n%s--\n%s", r.OK(), r.Transcript(TranscriptOptions{RejectFiles: true}), ours, r.Changes[0].New.Data)
		if want := fmt.Sprintf("ok %v\n%s--\n%s--\n%s", status == 0, said, rejects, patched); got != want {
			t.Fatalf("round %d, patch %v\n%s\non %q\ndiffers from GNU patch's (-):\n%s", round, args, text, target, Diff([]byte(want), []byte(got), DiffOptions{Context: 4}))
		}
		tally[choice(!r.OK(), "rejects", choice(r.Fuzzy(), "fuzz", choice(r.Exact(), "exact", "offset")))]++
	}
	t.Log(tally)
	for _, kind := range []string{"rejects", "fuzz", "exact", "offset", "guess refused"} {
		if tally[kind] == 0 {
			t.Errorf("no case of the kind %q was generated", kind)
		}
	}
}

func TestUnusualHunksApplyAsWithGNUPatch(t *testing.T) {
	const stars, marker = contextHead + "***************\n", "\\ Pas de fin de ligne\n"
	for name, c := range map[string]struct{ file, text string }{
		"context with one blank":  {"a\nc\n", stars + "*** 1,2 ****\n--- 1,3 ----\n a\n+ b\n c\n"},
		"changes without a blank": {"a\nb\nc\n", stars + "*** 1,3 ****\n a\n!b\n-c\n--- 1,2 ----\n a\n!x\n"},
		"addition without one":    {"a\n", stars + "*** 1 ****\n--- 1,2 ----\n  a\n+b\n"},
		"tabs for blanks":         {"a\nb\n", stars + "*** 1,2 ****\n \ta\n!\tb\n--- 1,2 ----\n \ta\n!\tx\n"},
		"prose after one side":    {"a\nb\n", stars + "*** 1,2 ****\n a\n- b\n--- 1 ----\n and more\n"},
		"added before removed":    {"a\nb\n", unifiedHead + "@@ -1,2 +1,2 @@\n a\n+x\n" + marker + "-b\n"},
		"added after the end":     {"a", unifiedHead + "@@ -1 +1,2 @@\n a\n" + marker + "+b\n"},
		"lost space before a tab": {"\ta\nb\n", unifiedHead + "@@ -1,2 +1,2 @@\n\ta\n-b\n+x\n"},
		"name lines in a hunk":    {"-- a\nb\nc\n", unifiedHead + "@@ -1 +1 @@\n--- a\n+++ x\n@@ -3 +3 @@\n-c\n+y\n"},
		"a cramped range":         {"a\n", unifiedHead + "@@ -1+1@@heading\n-a\n+b\n"},
	} {
		dir := t.TempDir()
		said, status := peer(t, dir, map[string][]byte{"f": []byte(c.file), "p": []byte(c.text)}, "patch", "-f", "-p1", "-F0", "-ip")
		want, _ := os.ReadFile(filepath.Join(dir, "f"))
		r := mustApply(t, c.text, oneFile(c.file), Options{Strip: 1})
		if status != 0 || !r.Exact() || !bytes.Equal(r.Changes[0].New.Data, want) {
			t.Errorf("%s: got %q, %v; GNU patch gave %q, %s", name, r.Changes[0].New.Data, r.Findings(), want, said)
		}
		back := mustApply(t, c.text, oneFile(string(want)), Options{Strip: 1, Reverse: true})
		if !back.Exact() || string(back.Changes[0].New.Data) != c.file {
			t.Errorf("%s: in reverse, got %q, %v", name, back.Changes[0].New.Data, back.Findings())
		}
	}
}

// agreement fails the test if fewer than the given percentage of the rounds agree.
func agreement(t *testing.T, percent int, round func(g generator) (got, want string)) {
	t.Helper()
	differing, example := 0, ""
	for i := range *rounds {
		if got, want := round(newGenerator(i)); got != want {
			differing++
			if report := fmt.Sprintf("round %d: got\n%s\nwant\n%s", i, got, want); example == "" || len(report) < len(example) {
				example = report
			}
		}
	}
	t.Logf("%d of %d differ", differing, *rounds)
	if differing*100 > *rounds*(100-percent) {
		t.Errorf("fewer than %d%% agree; %s", percent, example)
	}
}

func TestDiffAgreesWithGNUDiff(t *testing.T) {
	dir := t.TempDir()
	agreement(t, 98, func(g generator) (string, string) {
		before := g.file()
		after := g.edit(before, g.IntN(6))
		o := DiffOptions{Context: []int{3, 3, 0, 1, 5}[g.IntN(5)], Headings: true, ContextFormat: g.IntN(3) == 0}
		said, _ := peer(t, dir, map[string][]byte{"a": before, "b": after}, "diff", "-p", fmt.Sprint(choice(o.ContextFormat, "-C", "-U"), o.Context), "a", "b")
		lines := SplitLines([]byte(said))
		return string(Diff(before, after, o)), string(bytes.Join(lines[min(2, len(lines)):], nil))
	})
}

func TestMerge3AgreesWithGit(t *testing.T) {
	dir := t.TempDir()
	agreement(t, 98, func(g generator) (string, string) {
		g.words = max(g.words, 60) // among very few words, git picks other diffs of the same length
		base := g.file()
		ours, theirs := g.edit(base, 1+g.IntN(4)), g.edit(base, 1+g.IntN(4))
		o := MergeOptions{Ours: "o", Base: "b", Theirs: "t", Diff3: true}
		said, status := peer(t, dir, map[string][]byte{"o": ours, "b": base, "t": theirs}, "git", "merge-file", "-p", "--diff3", "o", "b", "t")
		merged, conflicts := Merge3(base, ours, theirs, o)
		return fmt.Sprint(conflicts, "\n", string(merged)), fmt.Sprint(status, "\n", said)
	})
}

func TestMergingHunksMostlyAgreesWithGNUPatch(t *testing.T) {
	dir := t.TempDir()
	agreement(t, 85, func(g generator) (string, string) {
		g.words = 10000
		before := append(AppendLines(nil, g.lines(20)...), g.file()...)
		after := g.edit(before, 1+g.IntN(2))
		if bytes.Equal(before, after) {
			return "", ""
		}
		text, target := unifiedHead+string(Diff(before, after, DiffOptions{Context: 3})), g.edit(before, 1+g.IntN(5))
		o := Options{Strip: 1, Merge: MergeMarkers + MergeStyle(g.IntN(2))}
		said, _ := peer(t, dir, map[string][]byte{"f": target, "p": []byte(text)}, "patch", "-f", "-p1", "-ip", "--merge="+choice(o.Merge == MergeDiff3, "diff3", "merge"))
		patched, _ := os.ReadFile(filepath.Join(dir, "f"))
		r := mustApply(t, text, oneFile(string(target)), o)
		return r.Transcript(TranscriptOptions{}) + string(r.Changes[0].New.Data), said + string(patched)
	})
}
