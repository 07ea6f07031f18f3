package patches

import (
	"bytes"
	"testing"
)

func FuzzParseAndApply(f *testing.F) {
	for _, text := range wholePatches {
		f.Add([]byte(text), []byte("red\ngreen\nblue\n"), uint8(2))
	}
	for _, c := range faultyPatches {
		f.Add([]byte(c.text), []byte("red\n"), uint8(0x12))
	}
	f.Fuzz(func(t *testing.T, text, file []byte, flags uint8) {
		input := bytes.Clone(text)
		p, err := Parse("p", input)
		if !bytes.Equal(p.Bytes(), text) {
			t.Fatalf("parsing lost bytes: %q", p.Bytes())
		}
		if err != nil {
			return
		}
		tree := sampleTree()
		tree["f"] = &Blob{Data: file, Mode: 0o644}
		o := Options{Strip: 1, Fuzz: int(flags & 3), Reverse: flags&4 != 0, IgnoreSpace: flags&8 != 0, Merge: MergeStyle(flags >> 4 % 3)}
		r, err := Apply(p, tree, o)
		if err != nil {
			return
		}
		if r.Transcript(TranscriptOptions{}); r.OK() != (len(r.Findings()) == 0) {
			t.Errorf("OK is %v, but the findings are %v", r.OK(), r.Findings())
		}
		for _, c := range r.Changes {
			if !staysInside(c.Name) {
				t.Errorf("changed %q", c.Name)
			}
		}
		if !bytes.Equal(input, text) {
			t.Error("the patch's memory was changed")
		}
	})
}

func FuzzDiffAndMerge(f *testing.F) {
	f.Add([]byte("a\nb\nc\n"), []byte("a\nx\nc"), []byte("b\nc\nd\n"), uint8(3))
	f.Add([]byte(""), []byte("\n\n"), []byte("\r\n"), uint8(0x11))
	f.Fuzz(func(t *testing.T, before, after, third []byte, flags uint8) {
		o := DiffOptions{Context: int(flags & 3), Headings: flags&4 != 0, ContextFormat: flags&16 != 0}
		if hunks := Diff(before, after, o); hunks != nil {
			text := choice(o.ContextFormat, contextHead, unifiedHead) + string(hunks)
			r := mustApply(t, text, oneFile(string(before)), Options{Strip: 1})
			if !r.Exact() || !bytes.Equal(r.Changes[0].New.Data, after) {
				t.Errorf("%q gives %q: %v", text, r.Changes[0].New.Data, r.Findings())
			}
			r = mustApply(t, text, oneFile(string(after)), Options{Strip: 1, Reverse: true})
			if !r.Exact() || !bytes.Equal(r.Changes[0].New.Data, before) {
				t.Errorf("in reverse, %q gives %q: %v", text, r.Changes[0].New.Data, r.Findings())
			}
		}
		merged, conflicts := Merge3(before, after, third, MergeOptions{Diff3: flags&8 != 0})
		if conflicts > 0 && !bytes.Contains(merged, []byte("<<<<<<<")) {
			t.Errorf("%d conflicts without a marker in %q", conflicts, merged)
		}
	})
}
