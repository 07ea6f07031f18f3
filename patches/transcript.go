package patches

import (
	"bytes"
	"fmt"
	"strings"
)

// TranscriptOptions say how GNU patch was run.
type TranscriptOptions struct {
	Silent bool // -s: only failures are told
	// RejectFiles says that the rejects are saved as NAME.rej.
	RejectFiles bool
	// NameFailures names the file after its count of failed hunks, as quilt does when it saves no rejects.
	NameFailures bool
	// LiteralNames is --quoting-style=literal. Without it, names are quoted for the shell where needed.
	LiteralNames bool
	// Paint, if set, is given each piece of the text, and returns it as it should be shown.
	Paint func(kind Emphasis, text string) string
}

// Emphasis is why some words of a transcript stand out.
type Emphasis string

// The values are the names that QUILT_COLORS has for them.
const (
	Plain     Emphasis = ""
	OfFailure Emphasis = "patch_fail"
	OfFuzz    Emphasis = "patch_fuzz"
	OfOffset  Emphasis = "patch_offs"
)

// Transcript returns what GNU patch --force prints for this result. Scripts read these words, so
// they stay as they are; [Result.Findings] explains more.
func (r *Result) Transcript(o TranscriptOptions) string {
	t := transcript{TranscriptOptions: o, Result: r}
	for i := range r.Files {
		t.file(i)
	}
	return t.out.String()
}

type transcript struct {
	TranscriptOptions
	*Result
	out strings.Builder
}

func (t *transcript) paint(kind Emphasis, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if t.Paint != nil {
		text = t.Paint(kind, text)
	}
	t.out.WriteString(text)
}

func (t *transcript) say(format string, args ...any) { t.paint(Plain, format, args...) }

// chat says what -s leaves out.
func (t *transcript) chat(format string, args ...any) {
	if !t.Silent {
		t.say(format, args...)
	}
}

// fail says a whole line that tells of a failure.
func (t *transcript) fail(format string, args ...any) {
	t.paint(OfFailure, format, args...)
	t.say("\n")
}

func (t *transcript) quote(name string) string {
	plain := !strings.ContainsAny(name, " \t\n\r!\"$&'()*;<=>?[\\^`|") && strings.IndexAny(name, "#~") != 0
	switch {
	case plain || t.LiteralNames:
		return name
	case strings.Contains(name, "'") && !strings.ContainsAny(name, "\t\n\r!\"$&()*;<=>?[\\^`|"):
		return `"` + name + `"`
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

func (t *transcript) file(i int) {
	f := &t.Files[i]
	for _, name := range f.Unsafe {
		t.say("Ignoring potentially dangerous file name %s\n", t.quote(name))
	}
	if f.surprise != noSurprise {
		t.chat("The next patch%s would %s the file %s,\nwhich %s!  Applying it anyway.\n",
			choice(t.options.Reverse, ", when reversed,", ""), f.surprise.action, t.quote(f.Name), f.surprise.state)
	}
	if f.File.CRLF && !t.options.Binary {
		t.chat("(Stripping trailing CRs from patch; use --binary to disable.)\n")
	}
	switch f.Problem {
	case Missing:
		t.missing(i)
	case NoRename:
		t.say("Cannot %s file without two valid file names\n", choice(f.File.Rename, "rename", "copy"))
	case WrongType:
		kind := choice(f.symlink, "symbolic link", "regular file")
		t.fail("File %s is not a %s -- refusing to patch", t.quote(f.Name), kind)
	default:
		t.chat("patching %s %s%s\n", choice(f.symlink, "symbolic link", "file"), t.quote(f.Name), origin(f))
	}
	rejected := 0
	for n, h := range f.Hunks {
		t.hunk(n+1, h)
		if !h.OK() && h.Status != Conflicted {
			rejected++
		}
	}
	if f.Problem == NotDeleted {
		t.chat("Not deleting file %s as content differs from patch\n", t.quote(f.Name))
	}
	if rejected == 0 {
		return
	}
	fate := choice(f.Hunks[0].Status == Skipped, "ignored", "FAILED")
	if f.Rejects != nil && t.RejectFiles {
		fate += " -- saving rejects to file " + t.quote(f.Name+".rej")
	} else if f.Rejects != nil && t.NameFailures {
		fate += " -- rejects in file " + t.quote(f.Name)
	}
	t.fail("%d out of %d hunk%s %s", rejected, len(f.Hunks), plural(len(f.Hunks)), fate)
}

func origin(f *FileResult) string {
	switch {
	case f.From == "":
		return ""
	case f.alreadyRenamed:
		return " (already renamed from " + f.From + ")"
	}
	return " (" + choice(f.File.Rename, "renamed", "copied") + " from " + f.From + ")"
}

func (t *transcript) missing(i int) {
	f := t.Files[i].File
	lead := f.Before
	if i == 0 {
		lead = t.patch.Header
	}
	if !t.Silent {
		t.fail("can't find file to patch at input line %d", f.Line+countLines(f.Head))
		t.say("Perhaps you used the wrong -p or --strip option?\n")
	}
	const rule = "--------------------------\n"
	t.say("The text leading up to this was:\n" + rule)
	for line := range bytes.Lines(AppendLines(nil, lead, f.Head)) {
		t.say("|%s", line)
	}
	t.say(rule + "No file to patch.  Skipping patch.\n")
}

func (t *transcript) hunk(n int, h HunkResult) {
	if h.misordered && !h.OK() && h.Status != Conflicted {
		t.say("misordered hunks! output would be garbled\n")
	}
	switch {
	case h.Status == Merged:
		t.say("Hunk #%d %s.\n", n, describeMerges(h.merges))
	case h.Status == Conflicted:
		t.fail("Hunk #%d %s.", n, describeMerges(h.merges))
	case h.Status == Skipped || t.Silent:
	case h.Status != Applied:
		t.fail("Hunk #%d FAILED at %d%s.", n, h.Line, choice(h.LineEndings, " (different line endings)", ""))
	case (h.Fuzz > 0 || h.Offset != 0) && t.options.Merge == NoMerge:
		if h.Fuzz > 0 {
			t.paint(OfFuzz, "Hunk #%d succeeded at %d with fuzz %d", n, h.Line, h.Fuzz)
		} else {
			t.say("Hunk #%d succeeded at %d", n, h.Line)
		}
		if h.Offset != 0 {
			t.say(" (")
			t.paint(OfOffset, "offset %d line%s", h.Offset, plural(h.Offset))
			t.say(")")
		}
		t.say(".\n")
	}
}

func describeMerges(notes []mergeNote) string {
	var text []byte
	for i, note := range notes {
		if i > 0 && note.what == notes[i-1].what {
			text = fmt.Appendf(text, ",%d", note.span.Line)
		} else {
			text = fmt.Appendf(text, "%s%s at %d", choice(i > 0, ", ", ""), note.what, note.span.Line)
		}
		if note.span.Count > 1 {
			text = fmt.Appendf(text, "-%d", note.span.Line+note.span.Count-1)
		}
	}
	return string(text)
}

func choice(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func plural(n int) string { return choice(n == 1, "", "s") }
