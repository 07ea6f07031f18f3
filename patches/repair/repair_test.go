package repair_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/repair"
)

const before = "#include <stdio.h>\n\nint sum(int *rows, int n)\n{\n\tint total = 0; \n\n\tfor (int i = 0; i < n; i++) {\n" +
	"\t\ttotal = total + rows[i];\n\t}\n\treturn total;\n}\n"

var after = strings.Replace(before, "\t\ttotal = total + rows[i];\n",
	"\t\tif (rows[i] > 0 && n) {\n\t\t\ttotal = total + rows[i];  // negative rows are padding, which the kernel writes past the end of the data\n\t\t}\n", 1)

func treeOf(text string) patches.MapTree {
	return patches.MapTree{"f": {Data: []byte(text), Mode: 0o644}}
}

func diffOf(old, changed string, indexed bool) string {
	head := "diff --git a/f b/f\n"
	if indexed {
		head += fmt.Sprintf("index %.10s..%.10s 100644\n", patches.BlobHash([]byte(old)), patches.BlobHash([]byte(changed)))
	}
	return head + "--- a/f\n+++ b/f\n" + string(patches.Diff([]byte(old), []byte(changed), patches.DiffOptions{Context: 3, Headings: true}))
}

func restore(received, old string) (*repair.Result, string, error) {
	options := repair.Options{Strip: repair.GuessStrip, MaybeEscaped: repair.LooksEscaped([]byte(received))}
	result, err := repair.Diff("p", []byte(received), treeOf(old), options)
	if err != nil {
		return nil, "", err
	}
	applied, err := patches.Apply(result.Patch, treeOf(old), patches.Options{Strip: result.Strip})
	if err != nil || !applied.OK() || len(applied.Changes) == 0 {
		return result, "", err
	}
	return result, string(applied.Changes[0].New.Content()), nil
}

func Example() {
	tree := patches.MapTree{"Makefile": {Data: []byte("all:\n\tnvcc a.cu\n")}}
	flattened := "--- a/Makefile +++ b/Makefile @@ -1,2 +1,3 @@ +ARCH = sm_90  all:  \tnvcc a.cu"
	result, _ := repair.Diff("page", []byte(flattened), tree, repair.Options{Strip: 1})
	fmt.Println(result.Certainty, result.Damage)
	fmt.Print(string(result.Patch.Bytes()))
	// Output:
	// consistent [lines joined]
	// --- a/Makefile
	// +++ b/Makefile
	// @@ -1,2 +1,3 @@
	// +ARCH = sm_90
	//  all:
	//  	nvcc a.cu
}

func TestAnIndexLineProvesEachRepair(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n"} {
		old, changed := strings.ReplaceAll(before, "\n", ending), strings.ReplaceAll(after, "\n", ending)
		sent := diffOf(old, changed, true)
		for _, damage := range damages {
			received := damage.apply(sent)
			result, got, err := restore(received, old)
			if err != nil || got != changed || received != sent && result.Certainty != repair.Proven {
				t.Errorf("%s, ending %q: got %+v, %v and\n%s", damage.name, ending, result, err, got)
			}
		}
	}
}

func TestWithoutAnIndexLineARepairIsRightOrRefused(t *testing.T) {
	sent := diffOf(before, after, false)
	for _, damage := range damages {
		result, got, err := restore(damage.apply(sent), before)
		if strings.Contains(damage.name, "collapsed") || damage.name == "joined" { // "total + rows" may be two lines
			if tagOf(err) != repair.TagAmbiguous {
				t.Errorf("%s: guessed: %v\n%s", damage.name, err, got)
			}
		} else if err != nil || got != after || result.Certainty == repair.Proven {
			t.Errorf("%s: got %+v, %v and\n%s", damage.name, result, err, got)
		}
	}
}

func tagOf(err error) string {
	if findings := finding.From(err); findings != nil {
		return findings[0].Tag
	}
	return ""
}

func TestRefusals(t *testing.T) {
	const head = "--- a/f\n+++ b/f\n"
	noMargin := damages[0].apply
	for _, c := range []struct{ claim, old, received, tag string }{
		{"two places fit", "x\na\nb\ny\na\nb\n", head + "@@ -40,2 +40,3 @@\na\n+c\nb\n", repair.TagAmbiguous},
		{"a plus may start either line", "", "--- /dev/null +++ b/g @@ -0,0 +1,2 @@ +a +b +c", repair.TagAmbiguous},
		{"the change was white space", "a\nb\nc\n", head + "@@ -1,3 +1,3 @@\na\n-b\n+b\nc\n", repair.TagAmbiguous},
		{"an entity may be meant", "a\n", head + "@@ -1 +1,2 @@\n a\n+b &amp; c\n", repair.TagAmbiguous},
		{"a signature may have joined the last line", "", "--- /dev/null +++ b/g @@ -0,0 +1 @@ +a -- Sent from a phone", repair.TagAmbiguous},
		{"the words differ", "a\nb\n", head + "@@ -1,2 +1,3 @@\na\n+c\nz\n", repair.TagDamaged},
		{"the count is short", "a\nb\n", head + "@@ -1,2 +1,3 @@\na\nb\n+c\n+d\n", repair.TagDamaged},
		{"the hash says that a word changed", before, noMargin(strings.Replace(diffOf(before, after, true), "> 0", "> 1", 1)), repair.TagDamaged},
		{"the hash differs, and no run of spaces is left", "a\n", replacing(` +`, " ")(diffOf("a\n", "a\nb     c\n", true)), repair.TagDamaged},
		{"it is there already", after, noMargin(diffOf(before, after, true)), repair.TagPresent},
	} {
		if _, got, err := restore(c.received, c.old); tagOf(err) != c.tag {
			t.Errorf("%s: want %s, got %v and %q", c.claim, c.tag, err, got)
		}
	}
}

func TestTextAfterAHunkIsKept(t *testing.T) {
	for _, received := range []string{"--- a/f\n+++ b/f\n@@ -1,2 +1,3 @@\na\n+c\nb\nThanks.\n", "--- a/f +++ b/f @@ -1,2 +1,3 @@ a +c b Thanks."} {
		if result, got, err := restore(received, "a\nb\n"); err != nil || got != "a\nc\nb\n" || string(result.Patch.Trailer) != "Thanks.\n" {
			t.Errorf("%q: got %+v, %q, %v", received, result, got, err)
		}
	}
}

func TestASoundDiffIsLeftAlone(t *testing.T) {
	sent := diffOf(before, after, true) + "-- \n2.39.5\n\n"
	for claim, old := range map[string]string{
		"it applies":              before,
		"the file is reindented":  strings.ReplaceAll(before, "\t", "   "),
		"the file has other code": strings.ReplaceAll(before, "int i", "long i"),
	} {
		if result, _, err := restore(sent, old); err != nil || result.Certainty != repair.Intact || string(result.Patch.Bytes()) != sent {
			t.Errorf("%s: got %+v, %v", claim, result, err)
		}
	}
}

func TestDoubtsAboutADiffThatAppliesAreVoiced(t *testing.T) {
	makefile := "all:\n\tcc a.c\n\n\n\n\nclean:\n"
	for tag, c := range map[string][2]string{
		"index-hash-differs": {before, strings.Replace(diffOf(before, after, true), "> 0", "> 1", 1)},
		"tabs-perhaps-lost":  {makefile, expandTabs(diffOf(makefile, makefile+"\trm a\n", false))},
	} {
		if result, _, err := restore(c[1], c[0]); err != nil || len(result.Warnings) != 1 || result.Warnings[0].Tag != tag {
			t.Errorf("want %s, got %+v, %v", tag, result, err)
		}
	}
}

func FuzzDiff(f *testing.F) {
	for _, damage := range damages {
		f.Add(damage.apply(diffOf(before, after, false)))
	}
	f.Add(diffOf(before, strings.TrimSuffix(after, "\n"), true))
	f.Fuzz(func(t *testing.T, received string) {
		start := repair.Start([]byte(received))
		if start < 0 {
			return
		}
		result, got, _ := restore(received[start:], before)
		if result != nil && result.Certainty == repair.Proven && strings.Contains(received, "--- a/f\n") && got == before {
			t.Errorf("proved a repair that changes nothing")
		}
	})
}

func TestALossThatLeavesNoTraceIsNotCalledIntact(t *testing.T) {
	const old, edited = "one\ntwo\n", "one\nname\tvalue\ntwo\n"
	for hashes, want := range map[bool]repair.Certainty{false: repair.Consistent, true: repair.Intact} {
		sent := diffOf(old, strings.ReplaceAll(edited, "\t", " "), hashes)
		if result, _, err := restore(sent, old); err != nil || result.Certainty != want || string(result.Patch.Bytes()) != sent {
			t.Errorf("with hashes %v: got %+v, %v; want it unchanged and %s", hashes, result, err, want)
		}
	}
}
