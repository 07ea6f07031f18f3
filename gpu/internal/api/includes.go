package api

import (
	_ "embed" // for the table
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/gpu"
)

// Includes says which names the public headers of a toolkit, and the standard ones, bring with them in each release.
type Includes struct {
	Part    *Part
	Headers []Public
	Groups  []Group

	Numbers map[string]int    // of the headers; only IncludesOf fills these two
	ByName  map[string]*Group // each name has its namespace
}

// Public is a header that programs include.
type Public struct {
	Name     string
	Standard bool   // it is C's, C++'s or POSIX's
	Includes []Link // directly, or through headers that are not public
}

// Group is some names that the same headers declare, themselves or through headers that are not public.
type Group struct {
	Home  string // the header to include for them, or "" if none stands out
	Names []string
	From  []Link
}

// Link is a header by its number, and the releases in which something is true of it.
type Link struct {
	Header int
	In     uint64 // a bit for each of Part.Read
}

// Reach gives, for each header, the releases in which some included ones bring it.
func (t *Includes) Reach(included ...int) []uint64 {
	reached := make([]uint64, len(t.Headers))
	var visit func(header int, in uint64)
	visit = func(header int, in uint64) {
		reached[header] |= in
		for _, link := range t.Headers[header].Includes {
			if further := in & link.In &^ reached[link.Header]; further != 0 {
				visit(link.Header, further)
			}
		}
	}
	for _, header := range included {
		visit(header, 1<<len(t.Part.Read)-1)
	}
	return reached
}

// Visible gives the releases in which the headers that Reach returned declare the group's names.
func (g *Group) Visible(reached []uint64) (in uint64) {
	for _, link := range g.From {
		in |= reached[link.Header] & link.In
	}
	return in
}

//go:embed includes.txt
var includesTable string

var (
	cudaIncludes = sync.OnceValue(func() *Includes { return parseIncludes(includesTable, gpu.CUDA) })
	hipIncludes  = sync.OnceValue(func() *Includes { return parseIncludes(includesTable, gpu.HIP) })
)

// IncludesOf returns the table of CUDA or of HIP. It is parsed on first use, and must not be changed.
func IncludesOf(toolkit gpu.Toolkit) *Includes {
	if toolkit == gpu.CUDA {
		return cudaIncludes()
	}
	return hipIncludes()
}

// parseIncludes reads a toolkit's part of what FormatIncludes writes.
func parseIncludes(text string, toolkit gpu.Toolkit) *Includes {
	_, text, _ = strings.Cut(text, "\npart "+string(toolkit))
	text, _, _ = strings.Cut(text, "\npart ")
	heading, text, _ := strings.Cut(text, "\n")
	r := newReader(string(toolkit) + heading)
	t := &Includes{Part: r.part, Numbers: map[string]int{}, ByName: map[string]*Group{}}
	var links *[]Link
	for line := range strings.Lines(text) {
		switch kind, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); kind {
		case "header", "standard":
			_, name, _ := strings.Cut(rest, " ")
			t.Numbers[name] = len(t.Headers)
			t.Headers = append(t.Headers, Public{Name: name, Standard: kind == "standard"})
			links = &t.Headers[len(t.Headers)-1].Includes
		case "names":
			home, names, _ := strings.Cut(rest, "\t")
			t.Groups = append(t.Groups, Group{Home: home, Names: strings.Fields(names)})
			links = &t.Groups[len(t.Groups)-1].From
		default:
			spans, numbers, _ := strings.Cut(line, "\t")
			in := r.releases(spans)
			for number := range strings.FieldsSeq(numbers) {
				header, _ := strconv.Atoi(number)
				*links = append(*links, Link{header, in})
			}
		}
	}
	for i := range t.Groups {
		for _, name := range t.Groups[i].Names {
			t.ByName[name] = &t.Groups[i]
		}
	}
	return t
}

// FormatIncludes writes each header and each group, and under it a line for its links that have the same releases.
func FormatIncludes(tables ...*Includes) string {
	text := generated
	for _, t := range tables {
		lines := []string{t.Part.heading()}
		for i, header := range t.Headers {
			kind := "header"
			if header.Standard {
				kind = "standard"
			}
			lines = append(lines, fmt.Sprintln(kind, i, header.Name), t.formatLinks(header.Includes))
		}
		for _, group := range t.Groups {
			lines = append(lines, "names "+group.Home+"\t"+strings.Join(group.Names, " ")+"\n", t.formatLinks(group.From))
		}
		text += strings.Join(lines, "")
	}
	return text
}

func (t *Includes) formatLinks(links []Link) (text string) {
	headers := map[uint64][]int{}
	for _, link := range links {
		headers[link.In] = append(headers[link.In], link.Header)
	}
	for _, in := range slices.Sorted(maps.Keys(headers)) {
		slices.Sort(headers[in])
		text += t.Part.spans(in) + "\t" + strings.Trim(fmt.Sprint(headers[in]), "[]") + "\n"
	}
	return text
}
