package patches

import (
	"bytes"
	"strings"

	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// lineKind is the part that a line outside the hunks can play in a diff's head.
type lineKind uint

const (
	prose     lineKind = 0
	indexLine lineKind = 1 << iota
	diffLine
	starsLine // "*** name", the old file of a context diff
	minusLine
	plusLine
	gitLine    // one of git's extended headers
	fillerLine // what version control systems put between the others

	nameLines = starsLine | minusLine | plusLine
)

var gitHeaders = []string{
	"index ", "old mode ", "new mode ", "new file mode ", "deleted file mode ",
	"rename ", "copy ", "similarity index ", "dissimilarity index ", "Binary files ",
}

// head collects the lines that lead up to a diff's hunks.
type head struct {
	start       int      // offset of its first line
	seen        lineKind // all kinds so far
	interrupted bool     // prose came after them
	file        File

	stars, minus, plus []byte // the name lines, after their marks
	from, to           string // of a rename or copy
	binaryNotice       bool
}

func (h *head) classify(line []byte) lineKind {
	switch {
	case hasPrefix(line, "--- "):
		return nameKind(line, minusLine)
	case hasPrefix(line, "+++ "):
		return nameKind(line, plusLine)
	case hasPrefix(line, "*** "):
		return nameKind(line, starsLine)
	case hasPrefix(line, "Index:"):
		return indexLine
	case hasPrefix(line, "diff -"):
		return diffLine
	case h.seen == 0 || h.interrupted || h.seen&nameLines != 0:
		return prose
	case plaintext.HasAnyPrefix(line, "====", "RCS file:", "retrieving revision "):
		return fillerLine
	case h.seen&diffLine != 0 && plaintext.HasAnyPrefix(line, gitHeaders...):
		return gitLine
	}
	return prose
}

func nameKind(line []byte, kind lineKind) lineKind {
	if len(bytes.TrimSpace(line)) == len("---") {
		return prose
	}
	return kind
}

// endsBefore reports whether a line of this kind must be the start of another head.
func (h *head) endsBefore(kind lineKind) bool {
	switch {
	case h.seen == 0 || h.interrupted:
		return true
	case kind == gitLine || kind == fillerLine:
		return false
	case h.binaryNotice:
		return true
	case kind == indexLine || kind == diffLine || kind == starsLine:
		return h.seen&(kind|nameLines|gitLine) != 0
	}
	return h.seen&(kind|plusLine) != 0
}

func (h *head) named() bool { return h.seen&(nameLines|indexLine) != 0 || h.file.Git }

// standsAlone reports whether the head is a change even if no hunk follows.
func (h *head) standsAlone() bool {
	f := &h.file
	return f.Git && (f.Creates || f.Deletes || f.Rename || f.Copy || f.OldMode != f.NewMode || h.binaryNotice)
}

func (h *head) read(kind lineKind, line []byte) {
	h.seen |= kind
	f := &h.file
	switch kind {
	case starsLine:
		h.stars = line[4:]
	case minusLine:
		h.minus = line[4:]
	case plusLine:
		h.plus = line[4:]
	case indexLine:
		f.IndexName = wholeName(bytes.TrimSpace(line[len("Index:"):]))
	case diffLine:
		if names, ok := cutPrefix(line, "diff --git "); ok {
			f.Git = true
			f.OldName, f.NewName, f.Quoted = gitNames(names)
		}
	case gitLine:
		if f.Git {
			h.readGitLine(line)
		}
	}
}

func (h *head) readGitLine(line []byte) {
	f := &h.file
	if rest, ok := cutPrefix(line, "index "); ok {
		hashes, mode, _ := bytes.Cut(trimEOL(rest), []byte{' '})
		f.OldHash, f.NewHash, _ = strings.Cut(string(hashes), "..")
		if len(mode) > 0 {
			f.OldMode, f.NewMode = readGitMode(mode), readGitMode(mode)
		}
	} else if rest, ok := cutPrefix(line, "old mode "); ok {
		f.OldMode = readGitMode(rest)
	} else if rest, ok := cutPrefix(line, "new mode "); ok {
		f.NewMode = readGitMode(rest)
	} else if rest, ok := cutPrefix(line, "new file mode "); ok {
		f.NewMode, f.Creates = readGitMode(rest), true
	} else if rest, ok := cutPrefix(line, "deleted file mode "); ok {
		f.OldMode, f.Deletes = readGitMode(rest), true
	} else if plaintext.HasAnyPrefix(line, "rename ", "copy ") {
		f.Rename, f.Copy = line[0] == 'r', line[0] == 'c'
		_, rest, _ := bytes.Cut(line, []byte{' '})
		if name, ok := cutPrefix(rest, "from "); ok {
			h.from = wholeName(name)
		} else if name, ok := cutPrefix(rest, "to "); ok {
			h.to = wholeName(name)
		}
	} else if hasPrefix(line, "Binary files ") {
		h.binaryNotice = true
	}
}

// toContext gives the name lines the roles that they have in a context diff.
func (h *head) toContext() {
	h.file.Context, h.minus, h.plus = true, h.stars, h.minus
}

// finish works out the names, and whether the file comes or goes.
func (h *head) finish() *File {
	f := h.file
	if strings.Contains(h.from+h.to, " ") && !f.Quoted {
		// The diff line could not be split, so take only the prefixes from it.
		f.OldName, f.NewName = h.from, h.to
		if strings.HasPrefix(h.file.OldName, "a/") {
			f.OldName, f.NewName = "a/"+h.from, "b/"+h.to
		}
	}
	oneHunk := len(f.Hunks) == 1
	if h.minus != nil {
		f.readSide(h.minus, &f.OldName, &f.oldStamp)
		f.Creates = f.Creates || f.OldName == devNull || oneHunk && f.Hunks[0].OrigLines == 0 && isEpoch(f.oldStamp)
	}
	if h.plus != nil {
		f.readSide(h.plus, &f.NewName, &f.newStamp)
		f.Deletes = f.Deletes || f.NewName == devNull || oneHunk && f.Hunks[0].NewLines == 0 && isEpoch(f.newStamp)
	}
	if f.OldName == devNull {
		f.OldName = ""
	}
	if f.NewName == devNull {
		f.NewName = ""
	}
	return &f
}

func (f *File) readSide(text []byte, name *string, stamp *[]byte) {
	var quoted bool
	*name, *stamp, quoted = readName(text)
	f.Quoted, f.CRLF = f.Quoted || quoted, endsInCRLF(text)
}
