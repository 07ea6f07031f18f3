package relation

import (
	"fmt"
	"strings"

	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// Parse reads the value of a relation field, which may span lines. Empty items, as after a last comma, are skipped.
func Parse(text string) (List, error) {
	p := parser{text: text}
	list := make(List, 0, strings.Count(text, ",")+1)
	for !p.atEnd() {
		if p.take(',') {
			continue
		}
		p.item = p.at
		alternatives := Alternatives{p.relation()}
		for p.take('|') {
			alternatives = append(alternatives, p.relation())
		}
		if !p.atEnd() && p.peek() != ',' {
			p.fail(`expected "," or "|"; the order is name (version) [architectures] <profiles>`)
		}
		list = append(list, alternatives)
	}
	if p.err != nil || len(list) == 0 {
		return nil, p.err
	}
	return list, nil
}

// parser keeps its first error and then stands at the end of the text.
type parser struct {
	text     string
	at, item int
	err      error
}

func (p *parser) fail(problem string) {
	const longestItem = 200
	if p.err == nil {
		item, _, _ := strings.Cut(p.text[p.item:min(len(p.text), p.item+longestItem)], ",")
		p.err = fmt.Errorf("cannot read the relation %q: %s", plaintext.OneLine(item), problem)
	}
	p.at = len(p.text)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\t' && c != '\n' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *parser) atEnd() bool { return p.peek() == 0 && p.at == len(p.text) }

func (p *parser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

// word reads letters, digits, the given punctuation and substitution variables. It must find at least one.
func (p *parser) word(what, punctuation string) string {
	p.peek()
	start := p.at
	for ; p.at < len(p.text); p.at++ {
		c := p.text[p.at]
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte(punctuation, c) >= 0 {
			continue
		}
		if !strings.HasPrefix(p.text[p.at:], "${") {
			break
		}
		end := strings.IndexAny(p.text[p.at:], "},| \t\r\n")
		if end < 0 || p.text[p.at+end] != '}' {
			p.fail(`"${" is not closed`)
			return ""
		}
		p.at += end
	}
	word := p.text[start:p.at]
	if word == "" {
		p.fail("expected " + what)
	}
	return word
}

func (p *parser) relation() Relation {
	// "@" stands for a package's own binaries in debian/tests/control.
	r := Relation{Name: p.word("a package name", "+-._@")}
	if strings.IndexAny(r.Name, "+-._") == 0 {
		p.fail("a package name starts with a letter or a digit")
	}
	if p.take(':') {
		r.Qualifier = p.word(`an architecture or "any" after ":"`, "-")
	}
	if p.take('(') {
		r.Op = p.operator()
		r.Version = p.word("a version", "+-._~:")
		if !p.take(')') {
			p.fail(`expected ")" after the version`)
		}
	}
	if p.take('[') {
		r.Archs = p.terms("an architecture", ']')
	}
	r.Profiles = p.formula()
	return r
}

func (p *parser) operator() string {
	p.peek()
	for _, op := range [...]string{"<<", "<=", ">=", ">>", "=", "<", ">"} {
		if !strings.HasPrefix(p.text[p.at:], op) {
			continue
		}
		p.at += len(op)
		if op == "<" || op == ">" { // obsolete, and to dpkg not strict
			return op + "="
		}
		return op
	}
	p.fail("expected one of << <= = >= >> before the version")
	return ""
}

func (p *parser) formula() Formula {
	var formula Formula
	for p.take('<') {
		formula = append(formula, p.terms("a build profile", '>'))
	}
	return formula
}

// terms reads one or more words, each perhaps after "!", and the closing bracket.
func (p *parser) terms(what string, closing byte) []string {
	var terms []string
	for p.err == nil && (len(terms) == 0 || !p.take(closing)) {
		negation, expected := "", what
		if p.take('!') {
			negation = "!"
		} else if len(terms) > 0 {
			expected += ` or "` + string(closing) + `"`
		}
		terms = append(terms, negation+p.word(expected, "+-._"))
	}
	return terms
}
