// Package api holds what differs between the releases of CUDA and of ROCm: names, headers, libraries, compiler options,
// members of structs, arguments, and what each header brings with it. "make facts" generates its two tables from the
// releases' own files. What every release has is mostly left out.
package api

import (
	"cmp"
	_ "embed" // for the table
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/gpu"
)

// Kind is what a fact is about.
type Kind string

// The kinds of facts.
const (
	Name       Kind = "name"       // of a function, type, constant or macro, with its namespace
	Header     Kind = "header"     // as #include spells it
	Library    Kind = "library"    // as -l spells it
	Option     Kind = "option"     // of the compiler, without its dashes, and perhaps with =VALUE
	Member     Kind = "member"     // of the struct that Detail names
	Call       Kind = "call"       // of a function with Detail arguments
	Argument   Kind = "argument"   // of a function, where Detail is like "2:size_t*" or "4:number"
	Constant   Kind = "constant"   // of the enum that Detail names
	Version    Kind = "version"    // a library's version macro, whose value is Detail
	Deprecated Kind = "deprecated" // a name whose use makes the compiler warn
	Floor      Kind = "floor"      // a name that is declared only for targets from sm_Detail on
	Nested     Kind = "nested"     // a directory of headers that lies under Detail, where only nvcc looks by itself
)

// Number stands for any arithmetic type that an Argument is passed as.
const Number = "number"

// IsNumber reports whether a word is, or ends, the name of one of C's arithmetic types.
func IsNumber(word string) bool {
	switch word {
	case "int", "long", "short", "char", "signed", "unsigned", "float", "double", "bool", "size_t",
		"int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t":
		return true
	}
	return false
}

// IsListed reports whether a header lies where the table lists every one, and not only those that came or went.
func IsListed(header string) bool {
	for _, prefix := range [...]string{"thrust/", "cub/", "hip/hip_", "hip/hcc_detail/"} {
		if strings.HasPrefix(header, prefix) {
			return true
		}
	}
	return false
}

// Compiler is the Name of the part that is the compiler.
const Compiler = "compiler"

// Part is a library or another part of a toolkit. Not every part could be had for every release.
// Names whose dates are on record for further releases are under a second Part of the same name.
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

// HoldsFor reports whether the fact holds for a release, or for the one that is most like it.
func (f *Fact) HoldsFor(release gpu.Release) bool {
	return !release.IsZero() && f.in(f.Part.Nearest(release))
}

// Lacks reports whether a release lacks the thing. If the release was not read and those on its two sides differ,
// the answer is a guess from those of its own major version, unless they are some way off, and sure is false. The
// vendors remove from their libraries with a new major version, so that much is taken as sure.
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
	lacks = read[lacking].Major == release.Major || lacking == before && release.Minor+2 < read[after].Minor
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
	all := make([]Fact, strings.Count(text, "\n"))
	alone := make([]*Fact, len(all)) // most words have one fact, which then needs no slice of its own
	facts := make(map[string][]*Fact, len(all))
	var r reader
	n, in := 0, uint64(0)
	for line := range strings.Lines(text) {
		kind, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch kind {
		case "#", "":
		case "part":
			r = newReader(rest)
		default:
			subject, spans, changes := strings.Cut(rest, "\t")
			if changes {
				in = r.releases(spans)
			}
			word, detail, _ := strings.Cut(subject, " ")
			all[n], alone[n] = Fact{Kind(kind), word, detail, r.part, in}, &all[n]
			if earlier := facts[word]; earlier != nil {
				facts[word] = append(earlier, alone[n])
			} else {
				facts[word] = alone[n : n+1 : n+1]
			}
			n++
		}
	}
	return facts
}

// reader reads the lines under a part.
type reader struct {
	part  *Part
	known map[string]uint64 // the bits for each release, and for each list of spans so far
}

func newReader(heading string) reader {
	words := strings.Fields(heading)
	r := reader{&Part{Toolkit: gpu.Toolkit(words[0]), Name: words[1]}, map[string]uint64{}}
	for i, word := range words[2:] {
		release, _ := gpu.ParseRelease(word)
		r.part.Read, r.known[word] = append(r.part.Read, release), 1<<i
	}
	return r
}

func (r reader) releases(spans string) uint64 {
	bits, done := r.known[spans]
	if !done {
		for span := range strings.FieldsSeq(spans) {
			first, last, _ := strings.Cut(span, "-")
			bits |= r.known[cmp.Or(last, first)]<<1 - r.known[first]
		}
		r.known[spans] = bits
	}
	return bits
}

const generated = "# Generated by \"make facts\". Do not edit.\n"

// Format writes facts as the table holds them: under each part, a line for each fact with the releases that have it.
// Those are left out where they are the same as on the line before.
func Format(facts []Fact) string {
	slices.SortFunc(facts, func(a, b Fact) int {
		return cmp.Or(cmp.Compare(a.Part.Toolkit, b.Part.Toolkit), cmp.Compare(a.Part.Name, b.Part.Name),
			cmp.Compare(len(a.Part.Read), len(b.Part.Read)),
			cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Word, b.Word), cmp.Compare(a.Detail, b.Detail))
	})
	var text strings.Builder
	text.WriteString(generated)
	for i, f := range facts {
		first := i == 0 || facts[i-1].Part != f.Part
		if first {
			text.WriteString(f.Part.heading())
		}
		fmt.Fprintf(&text, "%s %s", f.Kind, strings.TrimSpace(f.Word+" "+f.Detail))
		if first || facts[i-1].In != f.In {
			text.WriteString("\t" + f.Part.spans(f.In))
		}
		text.WriteString("\n")
	}
	return text.String()
}

func (p *Part) heading() string {
	return fmt.Sprintf("\npart %s %s %s\n", p.Toolkit, p.Name, strings.Trim(fmt.Sprint(p.Read), "[]"))
}

func (p *Part) spans(in uint64) string {
	f := Fact{In: in}
	var spans []string
	for i, release := range p.Read {
		switch {
		case !f.in(i):
		case i == 0 || !f.in(i-1):
			spans = append(spans, release.String())
		case !f.in(i + 1):
			spans[len(spans)-1] += "-" + release.String()
		}
	}
	return strings.Join(spans, " ")
}
