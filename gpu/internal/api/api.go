// Package api holds what differs between the releases of CUDA and of ROCm: names, headers, libraries, compiler options,
// members of structs and numbers of arguments. "make facts" generates its table from the releases' own files.
// What every release has is left out, unless it is needed to tell what Thrust's headers bring with them.
package api

import (
	"cmp"
	_ "embed" // for the table
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/gpu"
)

// Kind is what a fact is about.
type Kind string

// The kinds of facts.
const (
	Name    Kind = "name"    // of a function, type, constant or macro, with its namespace
	Header  Kind = "header"  // as #include spells it
	Library Kind = "library" // as -l spells it
	Option  Kind = "option"  // of the compiler, without its dashes
	Member  Kind = "member"  // of the struct that Detail names
	Call    Kind = "call"    // of a function with Detail arguments
	Home    Kind = "home"    // a name of Thrust's that only the header in Detail declares
	Brought Kind = "brought" // such a header, which comes with the one in Detail
	Version Kind = "version" // a library's version macro, whose value is Detail
)

// IsFollowed reports whether the table says which of Thrust's headers come with a header.
func IsFollowed(header string) bool {
	dir := path.Dir(header)
	return dir == "thrust" || dir == "thrust/iterator" || header == "cub/cub.cuh"
}

// Compiler is the Name of the part that is the compiler.
const Compiler = "compiler"

// Part is a library or another part of a toolkit. Not every part could be had for every release.
type Part struct {
	Toolkit gpu.Toolkit
	Name    string
	Read    []gpu.Release // from old to new
}

// Nearest returns the index in Read of a release, or of the one that is most like it: an earlier one of the same
// major version, or else a later one of it, or else an earlier one.
func (p *Part) Nearest(release gpu.Release) int {
	after, exact := slices.BinarySearchFunc(p.Read, release, gpu.Release.Compare)
	sameMajor := func(i int) bool { return i < len(p.Read) && p.Read[i].Major == release.Major }
	if exact || after == 0 || !sameMajor(after-1) && sameMajor(after) {
		return after
	}
	return after - 1
}

// Fact says which releases have something. For a member or a call, a release that lacks the whole struct or
// function counts as the nearest that has it, since the fact about that name covers it.
type Fact struct {
	Kind   Kind
	Word   string
	Detail string
	Part   *Part
	In     uint64 // a bit for each of Part.Read
}

func (f *Fact) in(i int) bool { return f.In&(1<<i) != 0 }

// Lacks reports whether a release lacks the thing. If the release was not read and those on its two sides differ,
// the answer is a guess from those of its own major version, and sure is false. The vendors remove from their
// libraries with a new major version, so that much is taken as sure.
func (f *Fact) Lacks(release gpu.Release) (lacks, sure bool) {
	read := f.Part.Read
	after, exact := slices.BinarySearchFunc(read, release, gpu.Release.Compare)
	before := max(0, after-1)
	if exact {
		before = after
	}
	after = min(after, len(read)-1)
	if f.in(before) == f.in(after) {
		return !f.in(before), true
	}
	lacking := before
	if f.in(before) {
		lacking = after
	}
	lacks = read[lacking].Major == release.Major
	return lacks, lacks && lacking == after && read[before].Major < release.Major && f.Part.Name != Compiler
}

// Change tells, for a release that lacks the thing, when it "went in 13.0" or "came in 12.8".
// Where releases in between were not read, it "went after 6.4" or "came by 12.4".
func (f *Fact) Change(release gpu.Release) (went bool, when string) {
	read, known := f.Part.Read, f.Part.Toolkit.Descriptor().Releases
	adjacent := func(i int) bool { return slices.Index(known, read[i+1]) == slices.Index(known, read[i])+1 }
	for i := len(read) - 2; i >= 0; i-- {
		switch {
		case !f.in(i) || !read[i].Before(release):
		case adjacent(i):
			return true, "went in " + read[i+1].String()
		default:
			return true, "went after " + read[i].String()
		}
	}
	first := 0
	for first < len(read)-1 && !f.in(first) {
		first++
	}
	if first > 0 && adjacent(first-1) {
		return false, "came in " + read[first].String()
	}
	return false, "came by " + read[first].String()
}

//go:embed table.txt
var table string

// Facts returns the table by the facts' words. It is parsed on first use, and must not be changed.
var Facts = sync.OnceValue(func() map[string][]*Fact { return parse(table) })

// parse reads what Format writes.
func parse(text string) map[string][]*Fact {
	all := make([]Fact, 0, strings.Count(text, "\n"))
	facts := make(map[string][]*Fact, cap(all))
	var part *Part
	var places map[string]int
	for line := range strings.Lines(text) {
		kind, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch kind {
		case "#", "":
		case "part":
			words := strings.Fields(rest)
			part, places = &Part{Toolkit: gpu.Toolkit(words[0]), Name: words[1]}, map[string]int{}
			for i, word := range words[2:] {
				release, _ := gpu.ParseRelease(word)
				part.Read, places[word] = append(part.Read, release), i
			}
		default:
			subject, spans, _ := strings.Cut(rest, "\t")
			f := Fact{Kind: Kind(kind), Part: part}
			f.Word, f.Detail, _ = strings.Cut(subject, " ")
			for span := range strings.FieldsSeq(spans) {
				first, last, _ := strings.Cut(span, "-")
				f.In |= 1<<(places[cmp.Or(last, first)]+1) - 1<<places[first]
			}
			all = append(all, f)
			facts[f.Word] = append(facts[f.Word], &all[len(all)-1])
		}
	}
	return facts
}

// Format writes facts as the table holds them: under each part, a line for each fact with the releases that have it.
func Format(facts []Fact) string {
	slices.SortFunc(facts, func(a, b Fact) int {
		return cmp.Or(cmp.Compare(a.Part.Toolkit, b.Part.Toolkit), cmp.Compare(a.Part.Name, b.Part.Name),
			cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Word, b.Word), cmp.Compare(a.Detail, b.Detail))
	})
	var text strings.Builder
	text.WriteString("# Generated by \"make facts\". Do not edit.\n")
	for i, f := range facts {
		if i == 0 || facts[i-1].Part != f.Part {
			fmt.Fprintf(&text, "\npart %s %s %s\n", f.Part.Toolkit, f.Part.Name, strings.Trim(fmt.Sprint(f.Part.Read), "[]"))
		}
		fmt.Fprintf(&text, "%s %s\t%s\n", f.Kind, strings.TrimSpace(f.Word+" "+f.Detail), strings.Join(f.spans(), " "))
	}
	return text.String()
}

func (f *Fact) spans() []string {
	var spans []string
	for i, release := range f.Part.Read {
		switch {
		case !f.in(i):
		case i == 0 || !f.in(i-1):
			spans = append(spans, release.String())
		case !f.in(i + 1):
			spans[len(spans)-1] += "-" + release.String()
		}
	}
	return spans
}
