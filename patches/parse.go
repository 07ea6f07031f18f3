package patches

import (
	"bytes"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// Parse reads a patch. The result shares memory with data, and name is used in messages.
//
// The Patch is never nil and always holds all of data. With an error, which is a finding, it has the
// diffs before the fault, and the rest as text. Text without any diff is not an error.
func Parse(name string, data []byte) (*Patch, error) {
	p := parser{patch: &Patch{Name: name}, data: data, line: 1, text: hunkTexts.Get().(*hunkText)}
	defer hunkTexts.Put(p.text)
	err := p.readFiles()
	if err == nil && len(p.patch.Files) == 0 {
		err = plaintext.Check(name, data, limits.File) // its encoding or line endings may hide the diffs
	}
	if len(p.patch.Files) == 0 {
		p.patch.Header = p.cut(0, len(data))
		if err != nil && p.head.named() {
			p.patch.Header, p.patch.Trailer = p.cut(0, p.head.start), p.cut(p.head.start, len(data))
		}
	} else {
		p.patch.Trailer = p.cut(p.done, len(data))
	}
	return p.patch, err
}

// parser is a cursor over a patch. Each read method starts at the first line of its part and leaves
// the cursor on the first line after it.
type parser struct {
	patch *Patch
	data  []byte
	at    int // offset of the current line
	line  int // its number
	done  int // offset after the last complete diff
	hunks int
	head  head
	text  *hunkText
}

func (p *parser) peek() []byte { return firstLine(p.data[p.at:]) }

func (p *parser) startsWith(prefix string) bool { return hasPrefix(p.data[p.at:], prefix) }

func (p *parser) skip(line []byte) { p.at, p.line = p.at+len(line), p.line+1 }

// cut returns part of the input, which an append cannot then overwrite.
func (p *parser) cut(from, to int) []byte { return p.data[from:to:to] }

func (p *parser) errorf(line int, tag, format string, args ...any) finding.Finding {
	return finding.Errorf(tag, format, args...).At(p.patch.Name, line)
}

func (p *parser) warn(line int, f finding.Finding) {
	const enough = 100
	if len(p.patch.Warnings) < enough {
		p.patch.Warnings = append(p.patch.Warnings, f.At(p.patch.Name, line))
	}
}

// refuse says that the patch is past a limit.
func (p *parser) refuse(f finding.Finding) error {
	f.Tag = finding.TagPatchTooLarge
	return f.At(p.patch.Name, 0).Remedyf("split the patch, or ship the files in a tarball")
}

func (p *parser) readFiles() error {
	switch {
	case len(p.data) > limits.File:
		return p.refuse(limits.TooLarge("the patch", limits.File))
	case CheckLines("", p.data) != nil:
		return p.refuse(limits.TooMany("lines", limits.Lines))
	case p.startsWith(plaintext.BOM):
		p.at = len(plaintext.BOM)
	}
	for p.at < len(p.data) {
		if len(p.patch.Files) >= limits.Items {
			return p.refuse(limits.TooMany("files", limits.Items))
		}
		line := p.peek()
		var err error
		switch {
		case p.head.named() && hasPrefix(line, "@@ -"):
			err = p.readHunks(p.readUnified, "@@ -")
		case p.head.named() && p.atContextHunk():
			p.head.toContext()
			err = p.readHunks(p.readContext, contextSeparator)
		case p.head.file.Git && hasPrefix(line, "GIT binary patch"):
			p.readBinary()
		default:
			err = p.readOtherLine(line)
		}
		if err != nil {
			return err
		}
	}
	p.endHead()
	return nil
}

// readOtherLine reads a line outside any hunk: part of a diff's head, or prose.
func (p *parser) readOtherLine(line []byte) error {
	kind := p.head.classify(line)
	switch {
	case kind == prose:
		if p.head.standsAlone() {
			p.endHead()
		}
		p.head.interrupted = true
		if err := p.checkProse(line); err != nil {
			return err
		}
	case p.head.endsBefore(kind):
		p.endHead()
		p.head = head{start: p.at, file: File{Line: p.line}}
		fallthrough
	default:
		p.head.read(kind, line)
	}
	if hasPrefix(line, "Binary files ") && bytes.HasSuffix(trimEOL(line), []byte(" differ")) {
		const message = "the patch mentions a binary file but does not hold its content"
		p.warn(p.line, finding.Warnf(finding.TagBinaryChangeMissing, message).
			Remedyf("ship the file under debian/ and list it in debian/source/include-binaries"))
	}
	p.skip(line)
	return nil
}

// checkProse objects to a hunk that would otherwise be passed over as text.
func (p *parser) checkProse(line []byte) error {
	text := bytes.TrimLeft(line, " \t")
	_, isRange := ParseRange(text)
	switch {
	case isRange && len(text) < len(line):
		p.warn(p.line, finding.Warnf("indented-hunk", "this hunk is indented, so it is read as text and not applied"))
	case (isRange || p.atContextHunk()) && len(p.patch.Files) > 0:
		stray := p.line - bytes.Count(p.data[p.done:p.at], newline)
		const message = "this hunk belongs to no file, because line %d is not part of a hunk"
		return p.errorf(p.line, "hunk-after-stray-line", message, stray).
			Remedyf("remove the stray text, or correct the counts of the hunk before it")
	}
	return nil
}

// endHead closes a head that no hunk follows. Only git's can be a change by itself.
func (p *parser) endHead() {
	if p.head.standsAlone() {
		p.addFile(p.at)
	}
}

// addFile records the diff whose hunks run from textStart to the cursor.
func (p *parser) addFile(textStart int) {
	f := p.head.finish()
	f.Head, f.Text = p.cut(p.head.start, textStart), p.cut(textStart, p.at)
	if len(p.patch.Files) == 0 {
		p.patch.Header = p.cut(0, p.head.start)
	} else {
		f.Before = p.cut(p.done, p.head.start)
	}
	p.patch.Files = append(p.patch.Files, f)
	p.done, p.head = p.at, head{}
}

func (p *parser) readHunks(read func() (Hunk, error), opening string) error {
	start := p.at
	for p.startsWith(opening) {
		p.hunks++
		if p.hunks > limits.Items {
			return p.refuse(limits.TooMany("hunks", limits.Items))
		}
		h, err := read()
		if err != nil {
			return err
		}
		p.head.file.Hunks = append(p.head.file.Hunks, h)
	}
	p.addFile(start)
	if line := trimEOL(p.peek()); looksLikeChange(line) {
		const message = "this line is past the counts of the hunk before it, so it is not applied"
		p.warn(p.line, finding.Warnf("line-after-hunk", message).
			Remedyf("if it is part of the change, correct the hunk's counts"))
	}
	return nil
}

// looksLikeChange tells an added or removed line from a name line, a mail signature and a MIME boundary.
func looksLikeChange(line []byte) bool {
	return hasPrefix(line, "+") && !hasPrefix(line, "+++ ") || hasPrefix(line, "-") && !hasPrefix(line, "--")
}

// readBinary passes over git's encoded blocks, each of which ends in an empty line.
func (p *parser) readBinary() {
	start := p.at
	p.skip(p.peek())
	for p.startsWith("literal ") || p.startsWith("delta ") {
		for ended := false; !ended; {
			line := p.peek()
			p.skip(line)
			ended = len(trimEOL(line)) == 0
		}
	}
	p.head.file.Binary = true
	p.addFile(start)
}
