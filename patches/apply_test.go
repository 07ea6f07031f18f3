package patches

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// words makes a file with a line for each word; "_" is an empty line.
func words(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, " ", "\n"), "_", "") + "\n"
}

func patchBetween(before, after string) string {
	return unifiedHead + string(Diff([]byte(words(before)), []byte(words(after)), DiffOptions{Context: 3}))
}

func TestGuessesAreRefused(t *testing.T) {
	for _, c := range []struct{ name, before, after, file, want string }{
		{"two places fit with fuzz", "rw a b c d e", "rw a b NEW c d e", "ro a b c d e rw2 a b c d e",
			"p:3: hunk 1 matches f only with fuzz, and then in several places: lines 1, 7"},
		{"fuzz would add it again", "a b _ _ y z", "a b _ NEW _ y z", "a b _ NEW _ y z _ _ end", "p: the patch is already there"},
		{"it would fit again without fuzz", "a b c { 1 2 x", "a b c { 1 2 y } { 1 2 x", "a b c { 1 2 y } { 1 2 x", "p: the patch is already there"},
		{"it would fit a twin block", "0 a b c d e f g", "0 a b c D e f g", "0 a b c D e f g a b c d e f g", "p: the patch is already there"},
	} {
		r := mustApply(t, patchBetween(c.before, c.after), oneFile(words(c.file)), Options{Strip: 1, Fuzz: 2})
		if r.OK() || !strings.HasPrefix(r.Findings().Error(), c.want) || string(r.Changes[0].New.Data) != words(c.file) {
			t.Errorf("%s: got %v", c.name, r.Findings())
		}
	}
}

func TestWithoutFuzzAnythingThatFitsApplies(t *testing.T) {
	text := patchBetween("0 a b c d e f g", "0 a b c D e f g")
	if r := mustApply(t, text, oneFile(words("0 a b c D e f g a b c d e f g")), Options{Strip: 1}); !r.OK() {
		t.Error(r.Findings())
	}
}

// Fuzz ignores all the context here, and GNU patch makes "cnew" of it.
func TestALineAddedAfterAnUnterminatedOneStaysApart(t *testing.T) {
	r := mustApply(t, unifiedHead+"@@ -2,4 +2,5 @@\n b\n c\n+new\n d\n e\n", oneFile("a\nb\nc"), Options{Strip: 1, Fuzz: 2, Guess: true})
	if got := string(r.Changes[0].New.Data); !r.OK() || got != "a\nb\nc\nnew\n" {
		t.Errorf("got %q, %v", got, r.Findings())
	}
}

func TestAFailedHunkShowsTheClosestText(t *testing.T) {
	r := mustApply(t, patchBetween("a b c d e f g", "a b c D e f g"), oneFile(words("a 1 2 3 4 a b c x e f g 5")), Options{Strip: 1, Fuzz: 2})
	const want = "p:3: hunk 1 does not match f\n  closest text is at line 6\n  the patch expects \"d\"\n  the file has      \"x\""
	if got := r.Findings().Error(); got != want || r.Files[0].Hunks[0].Closest != (Span{6, 7}) {
		t.Errorf("got %s at %v", got, r.Files[0].Hunks[0].Closest)
	}
}

func TestNoNameLeadsOutsideTheTree(t *testing.T) {
	tree := TreeFunc(func(name string) (*Blob, error) {
		if name != "f" {
			t.Errorf("read %q", name)
		}
		return sampleTree()[name], nil
	})
	for _, text := range []string{
		"--- /dev/null\n+++ ../x\n" + createHunk,
		"--- /dev/null\n+++ /x\n" + createHunk,
		"--- /dev/null\n+++ \"a/\\056./../x\"\n" + createHunk,
		"diff --git f ../x\nrename from f\nrename to ../x\n",
	} {
		if r := mustApply(t, text, tree, Options{}); len(r.Changes) > 0 || r.Findings()[0].Tag != "path-outside-tree" {
			t.Errorf("%q: %v, %v", text, r.Changes, r.Findings())
		}
	}
}

func TestOptions(t *testing.T) {
	if r := mustApply(t, unifiedHead+deleteHunk, sampleTree(), Options{Strip: 1, RemoveEmpty: true}); r.Changes[0].New != nil {
		t.Error("RemoveEmpty left the file")
	}
	if r := mustApply(t, wholePatches["CRLF patch and file"], sampleTree(), Options{Strip: 1, Binary: true}); !r.OK() {
		t.Error(r.Findings())
	}
	if r := mustApply(t, unifiedHead+"@@ -1 +1 @@\n- a  b\n+c\n", oneFile("\ta\tb \n"), Options{Strip: 1, IgnoreSpace: true}); !r.OK() {
		t.Error(r.Findings())
	}
}

func TestReversingUndoesEachPatch(t *testing.T) {
	for _, name := range []string{"create", "delete", "git rename and change", "git modes", "git new link", "git new empty file", "marker in French", "context diff"} {
		tree := sampleTree()
		for _, reverse := range []bool{false, true} {
			for _, c := range mustApply(t, wholePatches[name], tree, Options{Strip: 1, Reverse: reverse}).Changes {
				tree[c.Name] = c.New
			}
			if restored := describe(tree) == describe(sampleTree()); restored != reverse {
				t.Errorf("%s, reverse %v: the tree is\n%s", name, reverse, describe(tree))
			}
		}
	}
}

func TestMergeStyles(t *testing.T) {
	text := patchBetween("a b c d e f g", "a b c D E e f g")
	for _, c := range []struct {
		style            MergeStyle
		file, want, said string
	}{
		{MergeMarkers, "a x c d e y g", "a x c D E e y g", "merged at 4-5"},
		{MergeMarkers, "a b c D E e f g", "a b c D E e f g", "already applied at 4-5"},
		{MergeMarkers, "a b c D x e f g", "a b c D <<<<<<< x ======= E >>>>>>> e f g", "NOT MERGED at 5-9"},
		{MergeDiff3, "a b c x e f g", "a b c <<<<<<< x ||||||| d ======= D E >>>>>>> e f g", "NOT MERGED at 4-11"},
	} {
		r := mustApply(t, text, oneFile(words(c.file)), Options{Strip: 1, Merge: c.style})
		got := r.Transcript(TranscriptOptions{}) + string(r.Changes[0].New.Data)
		if want := "patching file f\nHunk #1 " + c.said + ".\n" + words(c.want); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLargeUnlikeFilesStillGetARightDiff(t *testing.T) {
	g := newGenerator(0)
	g.words = 500
	before, after := AppendLines(nil, g.lines(12000)...), AppendLines(nil, g.lines(11000)...)
	r := mustApply(t, unifiedHead+string(Diff(before, after, DiffOptions{Context: 3})), oneFile(string(before)), Options{Strip: 1})
	if !r.Exact() || string(r.Changes[0].New.Data) != string(after) {
		t.Error("the diff does not lead to the second file")
	}
}

func TestGitHeadCarriesNamesAndModes(t *testing.T) {
	tree := sampleTree()
	head := GitHead("a/two words", "b/caf\xc3\xa9", tree["f"], &Blob{Mode: 0o755})
	r := mustApply(t, string(head), tree, Options{Strip: 1})
	if got := fmt.Sprint(r.Changes[0].Name, r.Changes[0].New.Mode, r.Changes[1].New); got != "café-rwxr-xr-x <nil>" {
		t.Errorf("%s gave %s", head, got)
	}
}

func TestThousandsOfFailingHunksAreRejectedWithinTheLimit(t *testing.T) {
	var file, text strings.Builder
	for i := range 100_000 {
		fmt.Fprintln(&file, "line", i)
	}
	for i := range 3000 {
		fmt.Fprintf(&text, "@@ -%d,3 +%[1]d,3 @@\n line %d\n-old\n+new\n line %d\n", 9*i+1, 9*i, 9*i+2)
	}
	if r := mustApply(t, unifiedHead+text.String(), oneFile(file.String()), Options{Strip: 1, Fuzz: 2}); len(r.Findings()) != 3000 {
		t.Errorf("%d findings", len(r.Findings()))
	}
}

func TestRenumberingChangesOnlyTheRanges(t *testing.T) {
	const text = "Header\n" + unifiedHead + "@@ -%d +%[1]d,2 @@ one()\n-a\n+A\n+A\n@@ -%d +%d @@\n-c\n+C\n-- \nend\n"
	r := mustApply(t, fmt.Sprintf(text, 1, 3, 4), oneFile(words("x a b y c")), Options{Strip: 1})
	if got, want := string(r.Renumbered()), fmt.Sprintf(text, 2, 5, 6); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheIndexFindsEveryLineInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var text indexedText
	for range 300 {
		var data []byte
		for range random.IntN(40) {
			length := []int{0, 1, 30, blockSize - 2, blockSize - 1, blockSize, 3 * blockSize}[random.IntN(7)]
			data = append(append(data, bytes.Repeat([]byte("x"), length)...), '\n')
		}
		data = append(data, "end"[:random.IntN(2)]...)
		lines := SplitLines(data)
		text.index(data)
		if text.count != len(lines) {
			t.Fatalf("counted %d lines of %d", text.count, len(lines))
		}
		for _, i := range random.Perm(len(lines)) {
			if got := text.line(i); !bytes.Equal(got, lines[i]) || &got[0] != &lines[i][0] {
				t.Fatalf("line %d is %q, want %q", i, got, lines[i])
			}
		}
	}
}
