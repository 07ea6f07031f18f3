// Package changelog reads debian/changelog, adds to it without touching what is there, and holds the version scheme.
package changelog

import (
	"iter"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"pault.ag/go/debian/version"
)

// Unreleased is the distribution of an entry that is still being written.
const Unreleased = "UNRELEASED"

// File is a changelog. It is never changed: an edit returns a new one.
type File struct {
	Name       string
	text       string
	top        Entry
	start      int // the offset of top's heading
	changesEnd int // the offset after top's last change, or after its heading
}

// Entry is one version's record.
type Entry struct {
	Source       string
	Version      string
	Distribution string   // several are separated by spaces
	Changes      []string // the lines between the heading and the trailer, without the blank ones
	Maintainer   string   // "Name <address>"
	Date         time.Time
	Line         int
}

// Parse reads the changelog called name. Only its newest entry must be well formed, as old ones often are not.
func Parse(name string, data []byte) (*File, error) {
	if err := plaintext.Check(name, data, limits.Text); err != nil {
		return nil, err
	}
	f := &File{Name: name, text: string(data)}
	if number, problem := f.readTop(); problem != nil {
		return nil, problem.At(name, number)
	}
	return f, nil
}

// Bytes returns the changelog's text.
func (f *File) Bytes() []byte { return []byte(f.text) }

// Top returns the newest entry.
func (f *File) Top() Entry { return f.top }

// Headings yields the Source, Version and Distribution of each entry, the newest first.
func (f *File) Headings() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for line := range strings.Lines(f.text[f.start:]) {
			if entry, ok := parseHeading(line); ok && !yield(entry) {
				return
			}
		}
	}
}

// Suite returns the distribution of the newest entry that names one, as it is spelled there, or "" if none does.
func (f *File) Suite() string {
	for entry := range f.Headings() {
		if first, _, _ := strings.Cut(entry.Distribution, " "); !strings.EqualFold(first, Unreleased) {
			return first
		}
	}
	return ""
}

// readTop reads from the first heading to its trailer, and returns the number of the line that it stopped at.
func (f *File) readTop() (number int, problem *finding.Finding) {
	text := strings.TrimPrefix(f.text, plaintext.BOM)
	offset := len(f.text) - len(text)
	for whole := range strings.Lines(text) {
		line, begun := strings.TrimRight(whole, " \t\r\n"), f.top.Line > 0
		heading, isHeading := parseHeading(line)
		if isHeading && begun {
			break
		}
		offset, number = offset+len(whole), number+1
		switch trailer, isTrailer := strings.CutPrefix(line, " -- "); {
		case strings.TrimSpace(line) == "", !begun && line[0] == '#':
		case isHeading:
			if _, err := version.Parse(heading.Version); err != nil {
				return number, syntaxError("%.60q is not a Debian version: %v", heading.Version, err)
			}
			heading.Line = number
			f.top, f.start, f.changesEnd = heading, offset-len(whole), offset
		case !begun:
			return number, syntaxError("expected \"package (version) suite; urgency=medium\", found %.60q", line)
		case isTrailer:
			return number, f.top.parseTrailer(trailer)
		default:
			f.top.Changes, f.changesEnd = append(f.top.Changes, line), offset
		}
	}
	if f.top.Line == 0 {
		return 0, new(syntaxError("the changelog has no entry").Remedyf("to write one: dch --create"))
	}
	return number, syntaxError("the entry for %s does not end in \" -- Name <address>  date\"", f.top.Version)
}

func parseHeading(line string) (entry Entry, ok bool) {
	source, rest, _ := strings.Cut(line, " (")
	number, rest, _ := strings.Cut(rest, ")")
	distribution, _, ended := strings.Cut(rest, ";")
	entry = Entry{Source: source, Version: number, Distribution: strings.Join(strings.Fields(distribution), " ")}
	isNamed := source != "" && source[0] != '#' && !strings.ContainsAny(source+number, " \t")
	return entry, isNamed && ended && entry.Distribution != ""
}

func (e *Entry) parseTrailer(trailer string) *finding.Finding {
	end := strings.LastIndexByte(trailer, '>') + 1
	e.Maintainer = strings.TrimSpace(trailer[:end])
	if !strings.Contains(e.Maintainer, "<") {
		return syntaxError("expected \" -- Name <address>  date\", found %.60q", " -- "+trailer)
	}
	date := trailer[end:]
	// The day of the week is optional, and the month is sometimes spelled out.
	if words := strings.Fields(date[strings.IndexByte(date, ',')+1:]); len(words) >= 5 && len(words[1]) >= 3 {
		words[1] = words[1][:3]
		if parsed, err := time.Parse("2 Jan 2006 15:04:05 -0700", strings.Join(words[:5], " ")); err == nil {
			e.Date = parsed
			return nil
		}
	}
	return new(syntaxError("%.60q is not a changelog date", strings.TrimSpace(date)).Remedyf("write it as date -R does"))
}

func syntaxError(format string, args ...any) *finding.Finding {
	return new(finding.Errorf("changelog-syntax", format, args...))
}
