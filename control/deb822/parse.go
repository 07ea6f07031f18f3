package deb822

import (
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

const (
	tagSyntax = "deb822-syntax"
	space     = " \t\r\n"
)

// Parse reads the file called name. The error is a finding that names the line.
func Parse(name string, data []byte) (*File, error) {
	if err := plaintext.Check(name, data, limits.Text); err != nil {
		return nil, err
	}
	text := string(data)
	// Each of these may begin a field or an item, which costs far more than its bytes.
	if strings.Count(text, "\n")+strings.Count(text, ",")+strings.Count(text, "|") > limits.Items {
		return nil, limits.TooMany("lines, commas and bars", limits.Items).At(name, 0)
	}
	p := parser{file: &File{}, text: text, newline: plaintext.Newline(text)}
	body := strings.TrimPrefix(text, plaintext.BOM)
	start, number := len(text)-len(body), 0
	for line := range strings.Lines(body) {
		number++
		if problem := p.line(line, start, number); problem != nil {
			return nil, problem.At(name, number)
		}
		start += len(line)
	}
	p.file.tail = text[p.done:]
	return p.file, nil
}

type parser struct {
	file       *File
	text       string
	newline    string
	done       int            // the end of the last field so far; comments and blank lines after it have no owner yet
	open       *Paragraph     // nil between paragraphs
	seen       map[string]int // the line of each field in the open paragraph
	valueStart int
}

// line takes in the line that begins at offset.
func (p *parser) line(line string, offset, number int) *finding.Finding {
	switch {
	case isBlank(line):
		p.open = nil
		return nil
	case isComment(line):
		return nil
	case !isContinuation(line):
		if problem := p.beginField(line, offset, number); problem != nil {
			return problem
		}
	case p.open == nil:
		return new(finding.Errorf(tagSyntax, "an indented line continues a field, but no field is open here").
			Remedyf("remove the indent, or the blank line above"))
	}
	p.done = offset + len(line)
	p.open.Fields[len(p.open.Fields)-1].raw = p.text[p.valueStart:p.done]
	return nil
}

func (p *parser) beginField(line string, offset, number int) *finding.Finding {
	name, _, found := strings.Cut(line, ":")
	p.valueStart = offset + len(name) + 1
	name = strings.TrimRight(name, " \t")
	isForbidden := func(r rune) bool { return r <= ' ' || r > '~' }
	if !found || name == "" || name[0] == '-' || strings.ContainsFunc(name, isForbidden) {
		return new(finding.Errorf(tagSyntax, "expected \"Field: value\", found %.60q", strings.TrimRight(line, space)).
			Remedyf("indent a line that continues a field, and begin a comment with #"))
	}
	colon := p.text[offset+len(name) : p.valueStart]
	field := &Field{Name: name, Line: number, above: p.text[p.done:offset], colon: colon}
	if p.open == nil {
		p.open, p.seen = &Paragraph{above: field.above, newline: p.newline}, map[string]int{}
		p.file.Paragraphs, field.above = append(p.file.Paragraphs, p.open), ""
	}
	if first, twice := p.seen[strings.ToLower(name)]; twice {
		return new(finding.Errorf(tagSyntax, "%s is given twice in one stanza, first on line %d", name, first).
			Remedyf("merge the two, or put a blank line between the stanzas"))
	}
	p.seen[strings.ToLower(name)] = number
	p.open.Fields = append(p.open.Fields, field)
	return nil
}

func isBlank(line string) bool   { return strings.Trim(line, space) == "" }
func isComment(line string) bool { return strings.HasPrefix(line, "#") }

func isContinuation(line string) bool {
	return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t")
}
