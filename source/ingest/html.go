package ingest

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

var htmlStart = memo.Regexp(`(?i)^\s*<(?:!doctype html|\?xml|!--|html|head|body|pre|div|table|p>|code|span|br)`)

func isHTML(data []byte) bool { return htmlStart().Match(data[:min(len(data), 1024)]) }

// renderHTML returns a page's text and its title. Unlike a browser it keeps every space, since sites lay diffs out
// with style sheets that it does not read. Table cells are parted by " | ".
func renderHTML(page []byte) (text []byte, title string) {
	var r renderer
	for tokens := html.NewTokenizer(bytes.NewReader(page)); ; {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			r.endLine()
			return r.out, plaintext.OneLine(r.title)
		case html.TextToken:
			r.text(strings.ReplaceAll(string(tokens.Text()), "\u00a0", " "))
		case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
			token := tokens.Token()
			r.tag(token.DataAtom, kind != html.EndTagToken)
			r.siteMarkup(token)
		default:
		}
	}
}

type renderer struct {
	out          []byte
	title        string
	hidden       atom.Atom // the element whose text is not shown
	preformatted bool
	afterBlock   bool // a newline here only lays out the markup
	inRow        bool // a cell of the row has begun

	labelDepth int  // of spans within one that lists a commit's branches
	inSubject  bool // in gitweb's heading
	subject    string
}

// siteMarkup makes a commit's page on cgit or gitweb read as git show does: the facts, the message, and the diff.
// gitweb has the subject above the facts, and the commit's id only in a link.
func (r *renderer) siteMarkup(token html.Token) {
	attribute := func(key string) string {
		return lists.Find(token.Attr, func(a html.Attribute) bool { return a.Key == key }).Val
	}
	switch element := token.Data + "." + attribute("class"); {
	case token.Type == html.EndTagToken:
		if token.DataAtom == atom.Span && r.labelDepth > 0 {
			r.labelDepth--
		}
		r.inSubject = r.inSubject && token.DataAtom != atom.Div
	case element == "span.decoration", element == "span.refs", token.DataAtom == atom.Span && r.labelDepth > 0:
		r.labelDepth++
	case element == "a.title" && commitID().MatchString(attribute("href")):
		r.out, r.inSubject = append(r.out, "commit "+commitID().FindString(attribute("href"))+"\n"...), true
	case element == "div.page_body":
		r.out = append(r.out, strings.TrimSpace(r.subject)+"\n"...)
	case element == "table.diff_tree":
		r.out = append(r.out, "Diffstat\n"...)
	}
}

func (r *renderer) text(text string) {
	switch {
	case r.hidden == atom.Title:
		r.title += text
	case r.hidden != 0 || r.labelDepth > 0:
	case r.inSubject:
		r.subject += text
	case !r.preformatted && r.afterBlock && strings.Contains(text, "\n") && strings.TrimSpace(text) == "":
	default:
		if r.afterBlock {
			text = strings.TrimPrefix(text, "\n")
		}
		r.out, r.afterBlock = append(r.out, text...), false
	}
}

func (r *renderer) tag(name atom.Atom, opens bool) {
	switch name {
	case atom.Script, atom.Style, atom.Title, atom.Select, atom.Noscript:
		r.hidden = 0
		if opens {
			r.hidden = name
		}
	case atom.Br:
		r.out, r.afterBlock = append(r.out, '\n'), true
	case atom.Td, atom.Th:
		if opens && r.inRow {
			r.out = append(r.out, " | "...)
		}
		r.afterBlock, r.inRow = true, r.inRow || opens
	case atom.Pre:
		r.preformatted = opens
		r.endLine()
	case atom.Tr, atom.Table:
		r.inRow = false
		r.endLine()
	case atom.Div, atom.P, atom.Li, atom.Ul, atom.Hr, atom.H1, atom.H2, atom.H3, atom.H4, atom.Blockquote, atom.Body:
		r.endLine()
	default:
	}
}

func (r *renderer) endLine() {
	r.afterBlock = true
	if len(r.out) > 0 && r.out[len(r.out)-1] != '\n' {
		r.out = append(r.out, '\n')
	}
}
