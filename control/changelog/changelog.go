// Package changelog reads debian/changelog, adds to it without touching what is there, and holds the version scheme.
package changelog

import (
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
	Name string
	// Entries has the newest first, and at least one. It ends where the history turns to another format.
	Entries []Entry
	text    string
}

// Entry is one version's record.
type Entry struct {
	Source       string
	Version      string
	Distribution string // several are separated by spaces
	Urgency      string
	Changes      []string // the lines between the heading and the trailer, without blank ones at either end
	Maintainer   string   // "Name <address>"
	Date         time.Time
	Line         int
	start        int // the offset of the heading
	changesEnd   int // the offset after the last line of Changes, or after the heading
}

// Parse reads the changelog called name. Only its newest entry must be well formed, as old ones often are not.
func Parse(name string, data []byte) (*File, error) {
	if err := plaintext.Check(name, data, limits.Text); err != nil {
		return nil, err
	}
	f := &File{Name: name, text: string(data)}
	rest := strings.TrimPrefix(f.text, plaintext.BOM)
	lines := &cursor{text: f.text, offset: len(f.text) - len(rest)}
	for lines.skipToHeading() {
		entry, problem := lines.entry()
		if problem != nil && len(f.Entries) == 0 {
			return nil, problem.At(name, lines.number)
		}
		if entry.Source == "" {
			break
		}
		f.Entries = append(f.Entries, entry)
	}
	if len(f.Entries) == 0 {
		return nil, syntaxError("the changelog has no entry").At(name, 0).Remedyf("to write one: dch --create")
	}
	return f, nil
}

// Bytes returns the changelog's text.
func (f *File) Bytes() []byte { return []byte(f.text) }

// Top returns the newest entry.
func (f *File) Top() Entry { return f.Entries[0] }

// Suite returns the distribution of the newest entry that names one, as it is spelled there, or "" if none does.
func (f *File) Suite() string {
	for _, entry := range f.Entries {
		if first, _, _ := strings.Cut(entry.Distribution, " "); !strings.EqualFold(first, Unreleased) {
			return first
		}
	}
	return ""
}

// cursor walks the lines of a text. number is the line that next returned last.
type cursor struct {
	text           string
	offset, number int
}

func (c *cursor) peek() string {
	line, _, _ := strings.Cut(c.text[c.offset:], "\n")
	return line
}

func (c *cursor) next() string {
	line := c.peek()
	c.offset, c.number = min(len(c.text), c.offset+len(line)+1), c.number+1
	return strings.TrimRight(line, " \t\r")
}

// skipToHeading passes blank lines and comments, and reports whether any text is left.
func (c *cursor) skipToHeading() bool {
	for c.offset < len(c.text) {
		if line := c.peek(); strings.TrimSpace(line) != "" && line[0] != '#' {
			return true
		}
		c.next()
	}
	return false
}

// entry reads from a heading to its trailer. With a problem, the entry is filled as far as it could be read.
func (c *cursor) entry() (Entry, *finding.Finding) {
	start := c.offset
	line := c.next()
	entry, ok := parseHeading(line)
	if !ok {
		return Entry{}, syntaxError("expected \"package (version) suite; urgency=medium\", found %.60q", line)
	}
	if _, err := version.Parse(entry.Version); err != nil {
		return Entry{}, syntaxError("%.60q is not a Debian version: %v", entry.Version, err)
	}
	entry.Line, entry.start, entry.changesEnd = c.number, start, c.offset
	for blanks := 0; c.offset < len(c.text); {
		if _, another := parseHeading(c.peek()); another {
			break
		}
		line := c.next()
		if trailer, ok := strings.CutPrefix(line, " -- "); ok {
			problem := entry.parseTrailer(trailer)
			return entry, problem
		}
		if line == "" {
			blanks++
			continue
		}
		if entry.Changes != nil {
			entry.Changes = append(entry.Changes, make([]string, blanks)...)
		}
		entry.Changes, entry.changesEnd, blanks = append(entry.Changes, line), c.offset, 0
	}
	return entry, syntaxError("the entry for %s does not end in \" -- Name <address>  date\"", entry.Version)
}

func parseHeading(line string) (entry Entry, ok bool) {
	source, rest, opened := strings.Cut(line, " (")
	number, rest, closed := strings.Cut(rest, ")")
	distribution, options, ended := strings.Cut(rest, ";")
	distribution = strings.Join(strings.Fields(distribution), " ")
	if !opened || !closed || !ended || source == "" || distribution == "" || strings.ContainsAny(source+number, " \t") {
		return Entry{}, false
	}
	entry = Entry{Source: source, Version: number, Distribution: distribution}
	for option := range strings.SplitSeq(options, ",") {
		if key, value, _ := strings.Cut(strings.TrimSpace(option), "="); strings.EqualFold(key, "urgency") {
			entry.Urgency = value
		}
	}
	return entry, true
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
