package patches

import (
	"bytes"
	"fmt"
	"strings"
)

// TranscriptOptions say how GNU patch was run.
type TranscriptOptions struct {
	Silent bool // -s: only failures are told
	// RejectFiles says that the rejects are saved as NAME.rej. Without it, the count of failed hunks
	// ends its line.
	RejectFiles bool
	// LiteralNames is --quoting-style=literal. Without it, names are quoted for the shell where needed.
	LiteralNames bool
}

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

func (t *transcript) say(format string, args ...any) { fmt.Fprintf(&t.out, format, args...) }

// chat says what -s leaves out.
func (t *transcript) chat(format string, args ...any) {
	if !t.Silent {
		t.say(format, args...)
	}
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
	t.surprise(f)
	if f.File.CRLF && !t.options.Binary {
		t.chat("(Stripping trailing CRs from patch; use --binary to disable.)\n")
	}
	kind := "file"
	if f.symlink {
		kind = "symbolic link"
	}
	switch f.Problem {
	case Missing:
		t.missing(i)
	case NoRename:
		t.say("Cannot %s file without two valid file names\n", choice(f.File.Rename, "rename", "copy"))
	case WrongType:
		t.say("File %s is not a %s -- refusing to patch\n", t.quote(f.Name), choice(f.symlink, kind, "regular file"))
	default:
		t.chat("patching %s %s%s\n", kind, t.quote(f.Name), origin(f))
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
	if rejected > 0 {
		t.say("%d out of %d hunk%s %s", rejected, len(f.Hunks), plural(len(f.Hunks)), choice(f.Hunks[0].Status == Skipped, "ignored", "FAILED"))
		if t.RejectFiles && f.Rejects != nil {
			t.say(" -- saving rejects to file %s", t.quote(f.Name+".rej"))
		}
		t.say("\n")
	}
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

func (t *transcript) surprise(f *FileResult) {
	var action, state string
	switch f.surprise {
	case noSurprise:
		return
	case createsExisting:
		action, state = "create", "already exists"
	case deletesMissing:
		action, state = "delete", "does not exist"
	case emptiesEmpty:
		action, state = "empty out", "is already empty"
	}
	t.chat("The next patch%s would %s the file %s,\nwhich %s!  Applying it anyway.\n",
		choice(t.options.Reverse, ", when reversed,", ""), action, t.quote(f.Name), state)
}

func (t *transcript) missing(i int) {
	f := t.Files[i].File
	lead := f.Before
	if i == 0 {
		lead = t.patch.Header
	}
	t.chat("can't find file to patch at input line %d\nPerhaps you used the wrong -p or --strip option?\n", f.Line+countLines(f.Head))
	const rule = "--------------------------\n"
	t.say("The text leading up to this was:\n" + rule)
	for line := range bytes.Lines(appendText(nil, lead, f.Head)) {
		t.say("|%s", line)
	}
	t.say(rule + "No file to patch.  Skipping patch.\n")
}

func (t *transcript) hunk(n int, h HunkResult) {
	switch h.Status {
	case Skipped:
	case Merged, Conflicted:
		t.merges(n, h.merges)
	case Applied:
		if h.Fuzz == 0 && h.Offset == 0 || t.options.Merge != NoMerge {
			return
		}
		t.chat("Hunk #%d succeeded at %d", n, h.Line)
		if h.Fuzz > 0 {
			t.chat(" with fuzz %d", h.Fuzz)
		}
		if h.Offset != 0 {
			t.chat(" (offset %d line%s)", h.Offset, plural(h.Offset))
		}
		t.chat(".\n")
	default:
		if h.misordered {
			t.say("misordered hunks! output would be garbled\n")
		}
		t.chat("Hunk #%d FAILED at %d%s.\n", n, h.Line, choice(h.LineEndings, " (different line endings)", ""))
	}
}

func (t *transcript) merges(n int, notes []mergeNote) {
	for i, note := range notes {
		switch {
		case i == 0:
			t.say("Hunk #%d %s at ", n, note.what)
		case note.what == notes[i-1].what:
			t.say(",")
		default:
			t.say(", %s at ", note.what)
		}
		t.say("%d", note.span.Line)
		if note.span.Count > 1 {
			t.say("-%d", note.span.Line+note.span.Count-1)
		}
	}
	t.say(".\n")
}

func choice(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func plural(n int) string { return choice(n == 1, "", "s") }
