// Package manual writes what the commands say of themselves as terminal help, as man pages and as Markdown.
package manual

import (
	"slices"
	"strings"
)

// Page describes a command, or the whole program.
type Page struct {
	Name      string // all its words: "gpudeb cache list"
	Summary   string
	Arguments string // what follows the name in the usage line
	// Description is paragraphs of plain text. Indented lines are shown as they are. It ends in "Example:" and such lines.
	Description string
	Options     []Option
	Groups      []Group
}

// Group is some subcommands.
type Group struct {
	Title string
	Pages []Page
}

// Option describes an option.
type Option struct {
	Names    []string // with their dashes
	Value    string   // the name of the next word, if it takes that as its value
	Spelling string   // "-o, --output OUT"
	Help     string
}

// Word is the last word of the page's name.
func (p Page) Word() string { return p.Name[strings.LastIndex(p.Name, " ")+1:] }

// Commands returns the page's subcommands.
func (p Page) Commands() []Page {
	var pages []Page
	for _, group := range p.Groups {
		pages = append(pages, group.Pages...)
	}
	return pages
}

// Command returns the subcommand that a word names.
func (p Page) Command(word string) (Page, bool) {
	pages := p.Commands()
	if at := slices.IndexFunc(pages, func(sub Page) bool { return sub.Word() == word }); at >= 0 {
		return pages[at], true
	}
	return p, false
}

// Option returns the option that has a name.
func (p Page) Option(name string) (Option, bool) {
	if at := slices.IndexFunc(p.Options, func(o Option) bool { return slices.Contains(o.Names, name) }); at >= 0 {
		return p.Options[at], true
	}
	return Option{}, false
}

// All returns the page and all those below it, each before its subcommands.
func (p Page) All() []Page {
	pages := []Page{p}
	for _, sub := range p.Commands() {
		pages = append(pages, sub.All()...)
	}
	return pages
}

// Example returns the command lines at the end of the description.
func (p Page) Example() []string {
	_, example, _ := strings.Cut(p.Description, exampleHeading)
	return dedent(strings.Split(strings.Trim(example, "\n"), "\n"))
}

const exampleHeading = "Example:\n"

func (p Page) usage() string { return strings.TrimSpace(p.Name + " " + p.Arguments) }

// sentence is the summary, to stand alone.
func (p Page) sentence() string { return strings.ToUpper(p.Summary[:1]) + p.Summary[1:] + "." }

// block is a paragraph, or some lines that keep their layout.
type block struct {
	lines    []string
	verbatim bool
}

// blocks is the description without its example.
func (p Page) blocks() []block {
	text, _, _ := strings.Cut(p.Description, exampleHeading)
	var blocks []block
	open := false
	for line := range strings.SplitSeq(text, "\n") {
		verbatim := strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t")
		if line != "" && (!open || blocks[len(blocks)-1].verbatim != verbatim) {
			blocks = append(blocks, block{verbatim: verbatim})
		}
		if open = line != ""; open {
			blocks[len(blocks)-1].lines = append(blocks[len(blocks)-1].lines, line)
		}
	}
	for i := range blocks {
		blocks[i].lines = dedent(blocks[i].lines)
	}
	return blocks
}

// dedent takes the first line's indent off all lines.
func dedent(lines []string) []string {
	indent := strings.TrimSuffix(lines[0], strings.TrimLeft(lines[0], " \t"))
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], indent)
	}
	return lines
}
