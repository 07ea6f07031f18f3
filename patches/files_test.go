package patches

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	changeHunk = "@@ -1,3 +1,3 @@\n red\n-green\n+lime\n blue\n"
	createHunk = "@@ -0,0 +1 @@\n+new\n"
	deleteHunk = "@@ -1,3 +0,0 @@\n-red\n-green\n-blue\n"
	epoch      = "\t1970-01-01 01:00:00.000000000 +0100"
)

func sampleTree() MapTree {
	colours := &Blob{Data: []byte("red\ngreen\nblue\n"), Mode: 0o644}
	return MapTree{
		"f": colours, "f.orig": colours, "dir/f": colours, "two words": colours, "caf\xe9": colours,
		"other": {Data: []byte("1\n2\n3\n"), Mode: 0o755},
		"dos":   {Data: []byte("red\r\ngreen\r\nblue\r\n"), Mode: 0o644},
		"gaps":  {Data: []byte("a\n\n\tb\nc\n\n\n"), Mode: 0o644},
		"cut":   {Data: []byte("a\nb"), Mode: 0o644},
		"empty": {Mode: 0o644},
		"link":  {Data: []byte("f"), Mode: fs.ModeSymlink | fs.ModePerm},
		"dir":   {Mode: fs.ModeDir},
	}
}

// wholePatches are the forms that occur in the Debian archive, and the ways in which a file can be wrong.
var wholePatches = map[string]string{
	"mail with a signature":     "From: a\nSubject: b\n\n---\n f | 2 +-\n\ndiff --git a/f b/f\nindex 12..34 100644\n" + unifiedHead + changeHunk + "-- \n2.39\n",
	"Index lines":               "Index: x/f\n====\nRCS file: f,v\nretrieving revision 1\ndiff -u f\n" + unifiedHead + changeHunk,
	"only an Index line":        "Index: x/f\n" + changeHunk,
	"only a new name":           "+++ b/f\n" + changeHunk,
	"name lines in the header":  "log:\n+++ killed +++\nmore\n--- and more\n\n" + unifiedHead + changeHunk,
	"blank line after names":    unifiedHead + "\n" + changeHunk,
	"the shorter name wins":     "--- a/f.orig\n+++ b/f\n" + changeHunk,
	"fewer components win":      "--- a/f.orig\n+++ b/dir/f\n" + changeHunk,
	"an existing name wins":     "--- a/dir/f\n+++ b/g\n" + changeHunk,
	"old time stamps":           "--- a/f Mon Jan  5 10:00:00 1998\n+++ b/f\t(working copy)\n" + changeHunk,
	"double slashes":            "--- a//dir/f\n+++ b//dir/f\n" + changeHunk,
	"space in a name":           "--- a/two words\t2020-01-01\n+++ b/two words\t2020-01-01\n" + changeHunk,
	"quoted name":               "--- \"a/caf\\351\"\n+++ \"b/two words\"\n" + changeHunk,
	"one file twice":            unifiedHead + changeHunk + "prose\n" + unifiedHead + "@@ -2,2 +2,2 @@\n-lime\n+olive\n blue\n",
	"name line inside a hunk":   unifiedHead + "@@ -3 +3,2 @@\n blue\n+++ b/x\n" + unifiedHead + "@@ -3,2 +3 @@\n blue\n-++ b/x\n",
	"context without its space": "--- a/gaps\n+++ b/gaps\n@@ -1,4 +1,4 @@\n-a\n+A\n\n\tb\n c\n",
	"last blank lines chopped":  "--- a/gaps\n+++ b/gaps\n@@ -2,5 +2,5 @@\n \n \tb\n-c\n+C\n",
	"marker in French":          "--- a/cut\n+++ b/cut\n@@ -1,2 +1,2 @@\n a\n-b\n\\ Pas de fin de ligne\n+c\n\\ Pas de fin de ligne\n",
	"marker after context":      "--- a/cut\n+++ b/cut\n@@ -1,2 +1,2 @@\n-a\n+A\n b\n\\ No newline at end of file\n",
	"CRLF patch":                strings.ReplaceAll(unifiedHead+changeHunk, "\n", "\r\n"),
	"CRLF patch and file":       strings.ReplaceAll("--- a/dos\n+++ b/dos\n"+changeHunk, "\n", "\r\n"),
	"CRLF file":                 "--- a/dos\n+++ b/dos\n" + changeHunk,
	"CRLF hunk and file":        "--- a/dos\n+++ b/dos\n@@ -1,3 +1,3 @@\n red\r\n-green\r\n+lime\r\n blue\r\n",
	"context diff":              "*** a/f\t2020-01-01\n--- b/f\t2020-01-02\n***************\n*** 1,3 ****\n  red\n- green\n  blue\n--- 1,2 ----\n\n  indented prose\n",
	"context diff creates":      "*** /dev/null\n--- b/n\n***************\n*** 0 ****\n--- 1 ----\n+ new\n",
	"create":                    "--- /dev/null\n+++ b/new/n\n" + createHunk,
	"create by range":           "--- a/n\n+++ b/n\n" + createHunk,
	"create over a file":        "--- /dev/null\n+++ b/f\n" + createHunk,
	"create by epoch over one":  "--- a/f" + epoch + "\n+++ b/f\n" + createHunk,
	"fill an empty file":        "--- /dev/null\n+++ b/empty\n" + createHunk,
	"delete":                    "--- a/f\n+++ /dev/null\n" + deleteHunk,
	"delete by epoch":           "--- a/f\n+++ b/f" + epoch + "\n" + deleteHunk,
	"make empty":                unifiedHead + deleteHunk,
	"empty what is empty":       "--- a/empty\n+++ b/empty\n" + deleteHunk,
	"delete other content":      "--- a/other\n+++ /dev/null\n" + deleteHunk,
	"delete part":               "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-red\n",
	"delete what is missing":    "--- a/n\n+++ /dev/null\n" + deleteHunk,
	"missing file":              "Header\n--- a/n\n+++ b/n\n" + changeHunk + "prose\n--- f\n+++ f\n" + changeHunk + changeHunk,
	"directory":                 "--- a/dir\n+++ b/dir\n" + changeHunk,
	"link for a file":           "--- a/link\n+++ b/link\n" + changeHunk,
	"hunks out of order":        "--- a/other\n+++ b/other\n@@ -3 +3 @@\n-3\n+c\n@@ -1 +1 @@\n-1\n+a\n",
	"git rename":                "Text\n\ndiff --git a/f b/g\nsimilarity index 100%\nrename from f\nrename to g\n",
	"git rename and change":     "diff --git a/f b/dir/g\nrename from f\nrename to dir/g\n--- a/f\n+++ b/dir/g\n" + changeHunk,
	"git rename done before":    "diff --git a/g b/f\nrename from g\nrename to f\n--- a/g\n+++ b/f\n" + changeHunk,
	"git rename of nothing":     "diff --git a/m b/n\nrename from m\nrename to n\n",
	"git swap":                  "diff --git a/f b/other\nrename from f\nrename to other\ndiff --git a/other b/f\nrename from other\nrename to f\n",
	"git copy after change":     "diff --git a/f b/f\n" + unifiedHead + changeHunk + "diff --git a/f b/g\ncopy from f\ncopy to g\n",
	"git modes":                 "diff --git a/f b/f\nold mode 100644\nnew mode 100755\ndiff --git a/other b/other\nold mode 100755\nnew mode 100644\n",
	"git new executable":        "diff --git a/n b/n\nnew file mode 100755\n--- /dev/null\n+++ b/n\n" + createHunk,
	"git new empty file":        "diff --git a/n b/n\nnew file mode 100644\nindex 0000000..e69de29\n",
	"git deletes empty file":    "diff --git a/empty b/empty\ndeleted file mode 100644\nindex e69de29..0000000\n",
	"git binary notice":         "diff --git a/f b/f\nindex 12..34 100644\nBinary files a/f and b/f differ\n",
	"git new link":              "diff --git a/n b/n\nnew file mode 120000\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+f\n\\ No newline at end of file\n",
	"git changed link": "diff --git a/link b/link\nindex 12..34 120000\n--- a/link\n+++ b/link\n" +
		"@@ -1 +1 @@\n-f\n\\ No newline at end of file\n+dos\n\\ No newline at end of file\n",
	"git deleted link": "diff --git a/link b/link\ndeleted file mode 120000\n--- a/link\n+++ /dev/null\n@@ -1 +0,0 @@\n-f\n\\ No newline at end of file\n",
}

func TestWholePatchesDoWhatGNUPatchDoes(t *testing.T) {
	for name, text := range wholePatches {
		t.Run(name, func(t *testing.T) {
			dir, tree := t.TempDir(), sampleTree()
			writeTree(t, filepath.Join(dir, "t"), tree)
			said, status := peer(t, dir, map[string][]byte{"p": []byte(text)}, "patch", "-dt", "-f", "-p1", "-i../p", "-r-", "--no-backup-if-mismatch")
			r := mustApply(t, text, tree, Options{Strip: 1, Fuzz: 2})
			for _, c := range r.Changes {
				tree[c.Name] = c.New
			}
			got := fmt.Sprintln(r.OK()) + r.Transcript(TranscriptOptions{}) + describe(tree)
			want := fmt.Sprintln(status == 0) + said + describe(readTree(t, filepath.Join(dir, "t")))
			if got != want {
				t.Errorf("differs from GNU patch (-):\n%s", Diff([]byte(want), []byte(got), DiffOptions{Context: 2}))
			}
			if r.OK() != (len(r.Findings()) == 0) {
				t.Errorf("OK is %v, but the findings are %v", r.OK(), r.Findings())
			}
		})
	}
}

func describe(tree MapTree) (text string) {
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		if b := tree[name]; b != nil && !b.Mode.IsDir() {
			text += fmt.Sprintf("%q %s %q\n", name, gitMode(b.Mode), b.Data)
		}
	}
	return text
}

func writeTree(t *testing.T, root string, tree MapTree) {
	t.Helper()
	for name, b := range tree {
		file := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if err == nil && b.Mode.IsRegular() {
			err = os.WriteFile(file, b.Data, b.Mode)
		} else if err == nil && !b.Mode.IsDir() {
			err = os.Symlink(string(b.Data), file)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func readTree(t *testing.T, root string) MapTree {
	t.Helper()
	tree := MapTree{}
	err := filepath.Walk(root, func(file string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		b := &Blob{Mode: info.Mode()}
		tree[strings.TrimPrefix(file, root+"/")] = b
		if info.Mode().IsRegular() {
			b.Data, err = os.ReadFile(file)
			return err
		}
		target, err := os.Readlink(file)
		b.Data = []byte(target)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}
