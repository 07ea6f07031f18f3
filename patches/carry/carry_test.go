package carry

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/patches"
)

// blob makes a file with a line for each part between bars.
func blob(lines string) *patches.Blob {
	return &patches.Blob{Data: []byte(strings.ReplaceAll(lines, "|", "\n") + "\n"), Mode: 0o644}
}

func show(b *patches.Blob) string {
	return strings.ReplaceAll(strings.TrimSuffix(string(b.Content()), "\n"), "\n", "|")
}

func patchOf(t *testing.T, before, after *patches.Blob) *patches.Patch {
	t.Helper()
	p, err := patches.Parse("p", append([]byte("--- f.c\n+++ f.c\n"), patches.Diff(before.Data, after.Data, patches.DiffOptions{Context: 3})...))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const (
	reader = "int reader(void)|{|open_ro();|lock();|work();|unlock();|return 0;|}"
	writer = "int writer(void)|{|open_rw();|lock();|work();|unlock();|return 0;|}"
)

var oneFileCases = []struct {
	name, base, theirs, ours string
	state                    State
	want                     string // the result if Clean, else part of the reason
}{
	{"edits far apart merge", "a|b|c|d|e|f|g|h", "a|B|c|d|e|f|g|h", "a|b|c|d|e|f|G|h", Clean, "a|B|c|d|e|f|G|h"},
	{"edits on adjacent lines merge", "a|b|c|d|e", "a|b|C|d|e", "a|B|c|D|e", Clean, "a|B|C|D|e"},
	{"an insertion next to an edited line merges", "a|b|call(x)|c|d", "a|b|new|call(x)|c|d", "a|b|call(x, y)|c|d", Clean, "a|b|new|call(x, y)|c|d"},
	{"added lines follow a new indentation", "a| b| c|d", "a| b| if x|  y| c|d", "a|   b|   c|d", Clean, "a|   b|   if x|    y|   c|d"},
	{"added lines follow new line endings", "a|b|c", "a|b|x|c", "a\r|b\r|c\r", Clean, "a\r|b\r|x\r|c\r"},
	{"an edit follows its block within the file", "1|2|3|4|5|6|7|a|b|c|d|e|f|g|h|i", "1|2|3|X|5|6|7|a|b|c|d|e|f|g|h|i",
		"a|b|c|d|e|f|g|h|i|1|2|3|4|5|6|7", Clean, "a|b|c|d|e|f|g|h|i|1|2|3|X|5|6|7"},
	{"the same change is present", "a|b|c", "a|B|c", "z|a|B|c", Present, ""},
	{"a change is present though its neighbour changed", "a|b|c|d|e", "a|b|c|new|d|e", "a|b|C|new|d|e", Present, ""},
	{"an insertion that repeats its context is present", "a|b|c|{|1|2|x", "a|b|c|{|1|2|y|}|{|1|2|x", "0|a|b|c|{|1|2|y|}|{|1|2|x", Present, ""},
	{"a removal is present", "a|b|c|d|e", "a|b|d|e", "z|a|b|d|e", Present, ""},
	{"a removed line that was edited is not", "a|b|rpath x|d|e", "a|b|d|e", "a|b|rpath y|d|e", Conflict, "both sides changed f.c:3"},
	{"nor is one that was moved and edited", "a|b|CFLAGS += -Werror|c|d|e|f|g", "a|b|c|d|e|f|g", "a|b|c|d|e|f|g|CFLAGS += -Werror -g", Likely, "may have moved to f.c:8"},
	{"a line that both sides moved is not doubled", "a|b|check();|c|d|e|f|g|h|i|j|k|l|m|n|o|p|q|r|s|t|u|v|w|x|y|z", "a|b|c|d|e|f|g|h|i|j|k|l|m|n|o|p|q|r|s|t|u|v|w|x|y|if (z)|check();|z",
		"a|b|c|d|e|f|g|check();|h|i|j|k|l|m|n|o|p|q|r|s|t|u|v|w|x|y|z", Conflict, "may have moved to f.c:8"},
	{"both sides change one line", "a|b|c|d|e", "a|b|X|d|e", "a|b|Y|d|e", Conflict, "both sides changed f.c:3"},
	{"both sides insert at one point", "a|b|c|d", "a|b|X|c|d", "a|b|Y|c|d", Conflict, "both sides changed f.c:3"},
	{"a function that upstream wrote elsewhere is not added again", "a;|b;|c;|d;|e;|f;|g;|h;", "a;|int fix(void)|{|\tours();|}|b;|c;|d;|e;|f;|g;|h;",
		"a;|b;|c;|d;|e;|f;|g;|h;|static long fix(int n)|{|\treturn theirs(n);|}", Conflict, "defines fix, which upstream now has too"},
	{"a removed block has grown", "a||rule:|\tone||b", "a|||b", "a||rule:|\tone|\ttwo||b", Conflict, "both sides changed"},
	{"a line added in another place is not added again", "a|b|c|d|e|f|g|h|i", "a|b|c|#include <x.h>|d|e|f|g|h|i", "a|b|c|d|e|f|g|h|#include <x.h>|i", Likely, "has all the lines that it adds"},
	{"a fix that upstream reworded is likely", "a|b|c|d", "a|b|if (len > max_len || !buf)|return error(E_RANGE, len);|c|d",
		"a|b|if (len > max_len || !buf)|return fail(E_RANGE, len);|c|d", Likely, "of its changes"},
}

func TestOneFile(t *testing.T) {
	for _, c := range oneFileCases {
		base, theirs, tree := blob(c.base), blob(c.theirs), patches.MapTree{"f.c": blob(c.ours)}
		with, err := Onto([]patches.Change{{Name: "f.c", Old: base, New: theirs}}, tree, Options{})
		if err != nil {
			t.Fatal(err)
		}
		check(t, c.name, with, c.state, c.want)
		if c.state == Likely || strings.Contains(c.want, "moved") || strings.Contains(c.want, "defines") {
			continue // without the base, lines outside the hunk cannot be known to be new
		}
		without, err := WithoutBase(patchOf(t, base, theirs), patches.Options{}, tree, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if c.state == Conflict {
			c.want = ""
		}
		check(t, c.name+", without the base", without, c.state, c.want)
	}
}

func check(t *testing.T, name string, r *Result, state State, want string) {
	t.Helper()
	got := r.Reason
	if r.State == Clean {
		var files []string
		for _, c := range r.Changes {
			files = append(files, strings.TrimPrefix(c.Name+": "+show(c.New), "f.c: "))
		}
		got = strings.Join(files, "; ")
	}
	if r.State != state || !strings.Contains(got, want) || state == Clean && got != want {
		t.Errorf("%s: got state %d, %q; want %d, %q", name, r.State, got, state, want)
	}
}

func TestALookAlikeFunctionNeverGetsTheEdit(t *testing.T) {
	fix := func(function string) string { return strings.Replace(function, "work();", "work();|flush();", 1) }
	newWriter := strings.Replace(writer, "rw()", "rw(flags)", 1)
	change := []patches.Change{{Name: "f.c", Old: blob(reader + "||" + writer), New: blob(reader + "||" + fix(writer))}}
	r, _ := Onto(change, patches.MapTree{"f.c": blob(reader + "||" + newWriter)}, Options{})
	check(t, "with the base", r, Clean, reader+"||"+fix(newWriter))
	r, _ = Onto(change, patches.MapTree{"f.c": blob(reader)}, Options{})
	check(t, "with the function gone", r, Conflict, "f.c")
	r, _ = Onto(change, patches.MapTree{"f.c": blob(fix(reader) + "||" + newWriter)}, Options{})
	if r.State == Present {
		t.Error("the other function's fix was taken for this one")
	}
	r, _ = WithoutBase(patchOf(t, change[0].Old, change[0].New), patches.Options{}, patches.MapTree{"f.c": blob(reader + "||" + newWriter)}, Options{})
	check(t, "without the base", r, Conflict, "equally well at lines 13 and 4")
}

type release struct{ patches.MapTree }

func (r release) Scan(wanted func(string) bool, visit func(string, []byte)) error {
	for name, blob := range r.MapTree {
		if wanted(name) {
			visit(name, blob.Data)
		}
	}
	return nil
}

func TestWholeReleases(t *testing.T) {
	const (
		parse = "int parse(char *text)|{|int count = scan(text);|check(count);|store(count);|return count;|}"
		other = "int other(void)|{|first_step();|second_step();|}"
	)
	fixed := strings.Replace(parse, "check(count);", "check(count);|log_count(count);", 1)
	old := patches.MapTree{"f.c": blob(other + "|" + parse), "log.h": blob("void log_count(int);")}
	for _, c := range []struct {
		name, theirs string
		files        map[string]string
		state        State
		want         string
	}{
		{"a renamed file is followed", other + "|" + fixed, map[string]string{"src/g.c": other + "|" + parse}, Clean, "src/g.c: " + other + "|" + fixed},
		{"moved code is followed", other + "|" + fixed, map[string]string{"f.c": other, "parse.c": "x|" + parse}, Clean, "parse.c: x|" + fixed},
		{"a fix in moved code is present", other + "|" + fixed, map[string]string{"f.c": other, "parse.c": "x|" + fixed}, Present, ""},
		{"code that went two ways is not guessed at", other + "|" + fixed, map[string]string{"f.c": other, "a.c": parse, "b.c": parse}, Conflict, "f.c"},
		{"code that moved was not removed", other, map[string]string{"f.c": other, "parse.c": "x|" + parse}, Conflict, "are now in parse.c"},
		{"one line in common is not a move", other, map[string]string{"f.c": other, "sum.c": "return count;"}, Present, ""},
		{"a file that is gone is named", other + "|" + fixed, map[string]string{}, Conflict, "f.c is gone"},
		{"a removed name stops the merge", other + "|" + fixed, map[string]string{"f.c": other + "|" + parse, "log.h": "void trace(int);", "NEWS": "log_count is now trace"},
			Conflict, "f.c:10 uses log_count, which upstream has removed"},
	} {
		tree := patches.MapTree{"log.h": old["log.h"]}
		for name, lines := range c.files {
			tree[name] = blob(lines)
		}
		changes := []patches.Change{{Name: "f.c", Old: old["f.c"], New: blob(c.theirs)}}
		r, err := Onto(changes, tree, Options{Survey: NewSurvey(release{old}, release{tree}, [][]patches.Change{changes})})
		if err != nil {
			t.Fatal(err)
		}
		check(t, c.name, r, c.state, c.want)
	}
}

func TestFilesThatComeAndGo(t *testing.T) {
	a, b := blob("one|two|three|four"), blob("one|two|three|FOUR")
	script := &patches.Blob{Data: a.Data, Mode: 0o755}
	rename := []patches.Change{{Name: "g", New: a}, {Name: "f", Old: a}}
	for _, c := range []struct {
		name    string
		changes []patches.Change
		tree    patches.MapTree
		state   State
		want    string
	}{
		{"a new file", []patches.Change{{Name: "f", New: a}}, nil, Clean, "f: " + show(a)},
		{"a new file that upstream has", []patches.Change{{Name: "f", New: a}}, patches.MapTree{"f": a}, Present, ""},
		{"a new file that upstream has otherwise", []patches.Change{{Name: "f", New: a}}, patches.MapTree{"f": blob("x")}, Conflict, "has its own f"},
		{"a deleted file", []patches.Change{{Name: "f", Old: a}}, patches.MapTree{"f": a}, Clean, "f: "},
		{"a deleted file that is gone", []patches.Change{{Name: "f", Old: a}}, nil, Present, ""},
		{"a deleted file that has changed", []patches.Change{{Name: "f", Old: a}}, patches.MapTree{"f": b}, Conflict, "has changed"},
		{"a rename takes upstream's edits along", rename, patches.MapTree{"f": b}, Clean, "g: " + show(b) + "; f: "},
		{"a rename that upstream made", rename, patches.MapTree{"g": b}, Present, ""},
		{"a mode is set", []patches.Change{{Name: "f", Old: a, New: script}}, patches.MapTree{"f": b}, Clean, "f: " + show(b)},
		{"a mode that upstream set", []patches.Change{{Name: "f", Old: a, New: script}}, patches.MapTree{"f": script}, Present, ""},
	} {
		r, err := Onto(c.changes, c.tree, Options{})
		if err != nil {
			t.Fatal(err)
		}
		check(t, c.name, r, c.state, c.want)
	}
}

// With lines that are all different, the right result is known: a clean merge has each side's new lines once,
// none that either removed, and the rest in order.
func TestRandomMergesLoseAndRepeatNothing(t *testing.T) {
	states := map[State]int{}
	for round := range 3000 {
		random, serial := rand.New(rand.NewPCG(1, uint64(round))), 0
		edit := func(lines []string, times int) []string {
			lines = slices.Clone(lines)
			for range times {
				at := random.IntN(len(lines) + 1)
				lines = slices.Delete(lines, at, min(len(lines), at+random.IntN(3)))
				for range random.IntN(4) {
					serial++
					lines = slices.Insert(lines, at, fmt.Sprint("line", serial))
				}
			}
			return lines
		}
		var base []string
		for i := range 30 {
			base = append(base, fmt.Sprint("base", i))
		}
		theirs := edit(base, 1+random.IntN(3))
		ours := edit([][]string{base, base, theirs}[random.IntN(3)], random.IntN(5))
		file := func(lines []string) *patches.Blob { return blob(strings.Join(lines, "|")) }
		r, err := Onto([]patches.Change{{Name: "f", Old: file(base), New: file(theirs)}}, patches.MapTree{"f": file(ours)}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if states[r.State]++; r.State != Clean && r.State != Present {
			continue
		}
		got := ours
		if len(r.Changes) > 0 {
			got = strings.Fields(string(r.Changes[0].New.Data))
		}
		want := slices.Compact(slices.Sorted(slices.Values(slices.Concat(ours, theirs))))
		want = slices.DeleteFunc(want, func(l string) bool {
			return slices.Contains(base, l) && (!slices.Contains(ours, l) || !slices.Contains(theirs, l))
		})
		if !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Fatalf("round %d, state %d:\ntheirs %v\nours   %v\ngot    %v", round, r.State, theirs, ours, got)
		}
		merged, conflicts := patches.Merge3(file(base).Data, file(ours).Data, file(theirs).Data, patches.MergeOptions{})
		if conflicts == 0 && !bytes.Equal(merged, file(got).Data) {
			t.Fatalf("round %d: got %v, but git's way gives %q", round, got, merged)
		}
	}
	if len(states) != 4 {
		t.Errorf("not every state occurred: %v", states)
	}
}

func FuzzCarry(f *testing.F) {
	for _, c := range oneFileCases {
		f.Add(blob(c.base).Data, blob(c.theirs).Data, blob(c.ours).Data)
	}
	f.Fuzz(func(t *testing.T, base, theirs, ours []byte) {
		before, after, tree := &patches.Blob{Data: base}, &patches.Blob{Data: theirs}, patches.MapTree{"f.c": {Data: ours}, "g.c": {Data: theirs}}
		changes := []patches.Change{{Name: "f.c", Old: before, New: after}}
		r, err := Onto(changes, tree, Options{Survey: NewSurvey(release{patches.MapTree{"f.c": before}}, release{tree}, [][]patches.Change{changes})})
		if err != nil || r.State == Clean && r.Markers > 0 || r.State == Conflict && r.Reason == "" {
			t.Errorf("%+v, %v", r, err)
		}
		if _, err := WithoutBase(patchOf(t, before, after), patches.Options{}, tree, Options{}); err != nil {
			t.Error(err)
		}
	})
}
