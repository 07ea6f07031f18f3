package report

import (
	"bytes"
	"cmp"
	_ "embed" // for the page and its style
	"html/template"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/terminal"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// page is what page.html shows.
type page struct {
	Report
	Title, Verdict string
	Style          template.CSS
	Route          *drawing
	Variants       []string
	Grid           []gridRow
	Charts         []chart
	Details        []pageCell // those that need attention come first
}

// gridRow is a suite. A variant's square holds several cells if there are several packages or builds.
type gridRow struct {
	Suite   string
	Squares [][]pageCell
}

type pageCell struct {
	Cell
	Anchor  int
	LogLink string
}

// HTML is the report as one page, which loads nothing and runs no script. It links to each log from dir,
// the directory in which the page will be.
func (r Report) HTML(dir string) ([]byte, error) {
	p := page{Report: r, Title: r.title(), Verdict: r.verdict(), Style: template.CSS(pageStyle), Charts: r.charts()}
	for i, cell := range r.Cells {
		p.Details = append(p.Details, pageCell{Cell: cell, Anchor: i, LogLink: cell.logLink(dir)})
	}
	p.Route = draw(p.Details)
	if p.Route == nil {
		p.layOutGrid()
	}
	slices.SortStableFunc(p.Details, func(a, b pageCell) int { return cmp.Compare(b.urgency(), a.urgency()) })
	parsed := template.Must(template.New("page").Funcs(template.FuncMap{
		"bytes": func(size int64) string { return humanize.Bytes(uint64(size)) },
		"line":  terminal.Line,
	}).Parse(pageTemplate))
	var text bytes.Buffer
	err := parsed.Execute(&text, p)
	return text.Bytes(), err
}

// title is the shortest source name, which is usually the one that the twins' names start from.
func (r Report) title() string {
	if len(r.Cells) == 0 {
		return "gpudeb"
	}
	if r.isRoute() {
		return "Backports for " + r.Cells[0].Suite()
	}
	return slices.MinFunc(r.Cells, func(a, b Cell) int { return cmp.Compare(len(a.Source), len(b.Source)) }).Source
}

func (p *page) layOutGrid() {
	p.Variants = lists.AppendNew(p.Variants, lists.Map(p.Cells, Cell.Variant)...)
	for _, cell := range p.Details {
		row := slices.IndexFunc(p.Grid, func(row gridRow) bool { return row.Suite == cell.Suite() })
		if row < 0 {
			row, p.Grid = len(p.Grid), append(p.Grid, gridRow{Suite: cell.Suite(), Squares: make([][]pageCell, len(p.Variants))})
		}
		square := &p.Grid[row].Squares[slices.Index(p.Variants, cell.Variant())]
		*square = append(*square, cell)
	}
}

// Tone is the cell's colour on the page.
func (c pageCell) Tone() string { return [...]string{"good", "warning", "error"}[c.urgency()] }

func (c Cell) urgency() int {
	if !c.OK() {
		return 2
	}
	return min(c.Warnings(), 1)
}

func (c Cell) logLink(from string) string {
	if c.Dir == "" || !filepath.IsLocal(c.Log) {
		return ""
	}
	from, _ = filepath.Abs(from)
	log, _ := filepath.Abs(c.LogPath())
	relative, err := filepath.Rel(from, log)
	if err != nil {
		return ""
	}
	return (&url.URL{Path: "./" + relative}).EscapedPath()
}
