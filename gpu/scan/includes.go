package scan

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// This file finds the names whose header a source leaves to another, which in this release does not bring it.
// Every #include counts, whatever conditions it stands under. All findings are warnings, since a header from outside
// the project, or one that the build forces in, may bring what is missing.

const (
	maxFollowed   = 100_000_000 // #includes, in one check
	maxCandidates = 100         // of the project's files that one #include may mean
)

// includeGraph says what each source includes. Sources have their places in the project's list.
type includeGraph struct {
	own      [][]int
	foreign  [][]string // the headers that the project does not have
	included []bool
}

func (p *project) newIncludeGraph() *includeGraph {
	n := len(p.sources)
	g := &includeGraph{make([][]int, n), make([][]string, n), make([]bool, n)}
	places, meanings := make(map[string]int, n), map[string][]int{}
	for i, f := range p.sources {
		places[f.name] = i
	}
	for i, f := range p.sources {
		for _, name := range p.skims[f].includes {
			found, done := meanings[name]
			if !done {
				for _, header := range p.headers(name) {
					if at, isSource := places[header.name]; isSource && len(found) < maxCandidates {
						found = append(found, at)
					}
				}
				meanings[name] = found
			}
			if len(found) > 1 {
				if beside, there := places[path.Join(path.Dir(f.name), name)]; there {
					found = []int{beside}
				}
			}
			if len(found) == 0 {
				g.foreign[i] = append(g.foreign[i], name)
			}
			for _, at := range found {
				g.own[i], g.included[at] = append(g.own[i], at), g.included[at] || at != i
			}
		}
	}
	return g
}

// borrowing is what some sources take from outside the project.
type borrowing struct {
	headers []int // in the table
	toolkit bool  // some are the toolkit's
	open    bool  // there are others, which may bring any standard header
	opaque  bool  // and some of those are inner ones of the toolkit's
}

// includeChecker holds each translation unit against the table of what headers bring.
type includeChecker struct {
	*checker
	*includeGraph
	table     *api.Includes
	release   gpu.Release
	borrowed  []borrowing         // by source
	reached   map[string][]uint64 // by list of headers
	used      map[*file][]string  // the table's names in a source, once asked for
	missing   map[*file]map[string]*rule
	hostBuilt map[*file]bool  // the sources that the host's compiler reads
	forNVCC   map[string]bool // whether a macro is defined only under nvcc, once asked
}

func (c *checker) checkIncludes() ([]hit, finding.List) {
	toolkit, release := c.toolchain.Compiles()
	if release.IsZero() || c.project.hasHeader(bundled["thrust"]) {
		return nil, nil
	}
	ic := &includeChecker{
		checker: c, includeGraph: c.project.includeGraph(), table: api.IncludesOf(toolkit), release: release,
		reached: map[string][]uint64{}, used: map[*file][]string{}, missing: map[*file]map[string]*rule{},
		hostBuilt: map[*file]bool{}, forNVCC: map[string]bool{},
	}
	for i := range c.project.sources {
		ic.borrowed = append(ic.borrowed, ic.borrowingOf(i))
	}
	seenFrom := make([]int, len(ic.own))
	var members []int
	for root, followed := 0, 0; root < len(ic.own) && followed < maxFollowed && c.ctx.Err() == nil; root++ {
		if ic.included[root] {
			continue
		}
		members, seenFrom[root] = append(members[:0], root), root+1
		for i := 0; i < len(members); i++ {
			followed += len(ic.own[members[i]]) + len(ic.borrowed[members[i]].headers)
			for _, next := range ic.own[members[i]] {
				if seenFrom[next] != root+1 {
					members, seenFrom[next] = append(members, next), root+1
				}
			}
		}
		ic.checkUnit(members)
	}
	return ic.hits(), ic.checkNested()
}

func (c *includeChecker) borrowingOf(source int) (b borrowing) {
	f := c.project.sources[source]
	var implied []string // by the compiler
	switch {
	case c.table.Part.Toolkit == gpu.CUDA && (f.hasExtension(".cu", ".cuh") || strings.Contains(f.name, ".cu.")):
		implied = []string{"cuda_runtime.h"}
	case c.table.Part.Toolkit == gpu.HIP:
		implied = []string{"cmath", "cstdlib", "climits", "cstdint", "new"}
	}
	for _, name := range slices.Concat(implied, c.project.skims[f].includes) {
		if number, known := c.table.Numbers[name]; known {
			b.headers, b.toolkit = append(b.headers, number), b.toolkit || !c.table.Headers[number].Standard
		}
	}
	for _, name := range c.foreign[source] {
		if _, known := c.table.Numbers[name]; !known {
			b.open, b.opaque = true, b.opaque || c.isInner(name)
		}
	}
	return b
}

// isInner reports whether a header that is not public belongs to a C++ library of this toolkit. A portable source
// also includes those of the other vendor, under conditions.
func (c *includeChecker) isInner(header string) bool {
	toolkit := c.table.Part.Toolkit
	switch dir, _, _ := strings.Cut(header, "/"); dir {
	case "thrust", "cub":
		return slices.ContainsFunc(api.Facts()[header], func(f *api.Fact) bool { return f.Part.Toolkit == toolkit })
	case "hipcub", "rocprim":
		return c.toolchain.Toolkit != gpu.CUDA
	case "cooperative_groups":
		return toolkit == gpu.CUDA
	}
	return false
}

// checkUnit takes a source that no other includes, and then all that it reaches.
func (c *includeChecker) checkUnit(members []int) {
	if !slices.ContainsFunc(members, func(member int) bool { return c.borrowed[member].toolkit }) {
		return
	}
	var all borrowing
	listed := make([]bool, len(c.table.Headers))
	root := c.project.sources[members[0]]
	onHost := !root.isHeader() && !containsAny(path.Base(root.name), ".cu .hip")
	for _, member := range members {
		b := c.borrowed[member]
		all.open, all.opaque = all.open || b.open, all.opaque || b.opaque
		for _, header := range b.headers {
			if !listed[header] {
				listed[header], all.headers = true, append(all.headers, header)
			}
		}
		if onHost && b.toolkit {
			c.hostBuilt[c.project.sources[member]] = true
		}
	}
	if all.opaque {
		return
	}
	slices.Sort(all.headers)
	reached := c.reach(all.headers...)
	all.open = all.open || root.isHeader() // programs include more before it
	for _, member := range members {
		user := c.project.sources[member]
		names := c.project.skims[user].library
		if !all.open {
			names = c.namesIn(user)
		}
		for _, name := range names {
			if group := c.table.ByName[name]; group != nil && c.missing[user][name] == nil {
				c.checkName(user, name, group.Visible(reached), all)
			}
		}
	}
}

func (c *includeChecker) reach(headers ...int) []uint64 {
	key := fmt.Sprint(headers)
	if c.reached[key] == nil {
		c.reached[key] = c.table.Reach(headers...)
	}
	return c.reached[key]
}

// namesIn returns the table's names that a source seems to use.
func (c *includeChecker) namesIn(f *file) []string {
	if _, done := c.used[f]; !done {
		names := map[string]bool{}
		eachWord(f.text, func(start, end int) {
			for depth := 0; depth <= maxQualifiers; depth++ {
				if c.table.ByName[f.text[start:end]] != nil {
					names[f.text[start:end]] = true
				}
				if !strings.HasPrefix(f.text[end:], "::") {
					break
				}
				end = wordEnd(f.text, end+2)
			}
		})
		c.used[f] = slices.Collect(maps.Keys(names))
	}
	return c.used[f]
}

// checkName notes a name that the unit's headers bring in other releases but not in this one. One of Thrust's may
// have been lost before the oldest release that was read.
func (c *includeChecker) checkName(user *file, name string, visible uint64, unit borrowing) {
	lacks, sure := (&api.Fact{Part: c.table.Part, In: visible}).Lacks(c.release)
	old := c.release.Before(c.table.Part.Read[0])
	if !lacks || old || visible == 0 && (unit.open || !strings.HasPrefix(name, "thrust::")) ||
		len(lacking(api.Name, name, c.toolchain)) > 0 {
		return
	}
	group := c.table.ByName[name]
	through := ""
	for _, header := range unit.headers {
		if through == "" && group.Visible(c.reach(header)) != 0 {
			through = "<" + c.table.Headers[header].Name + ">"
		}
	}
	verb := "does not"
	if !sure {
		verb = "may not"
	}
	r := &rule{tag: "missing-include", toolkit: c.table.Part.Toolkit, warns: true}
	r.message = fmt.Sprintf("%s come with %s in", verb, cmp.Or(through, "the included headers"))
	r.remedy = "include the header that declares it"
	holds := func(in uint64) bool { return (&api.Fact{Part: c.table.Part, In: in}).HoldsFor(c.release) }
	if home, known := c.table.Numbers[group.Home]; known && holds(group.Visible(c.reach(home))) {
		r.remedy = "include <" + group.Home + ">"
	} else if !slices.ContainsFunc(group.From, func(link api.Link) bool { return holds(link.In) }) {
		r.remedy = "no other header has it either, so do without it, or build with another release"
	}
	if c.missing[user] == nil {
		c.missing[user] = map[string]*rule{}
	}
	c.missing[user][name] = r
}

// hits places each missing name at its first use that may be compiled.
func (c *includeChecker) hits() (hits []hit) {
	for _, f := range c.project.sources {
		missing := c.missing[f]
		if missing == nil || len(hits) > maxHits {
			continue
		}
		c.project.withUnit(f, func(u *unit) {
			m := &matcher{unit: u}
			for i, t := range u.tokens {
				name, _ := m.qualified(i)
				r, where := missing[name], u.scopeOf(i)
				if r == nil || u.tested[i] || isAnyOf(u.word(i-1), ". ->") || isAnyOf(where.directive, "if include") ||
					!strings.ContainsAny(name, ":_") && name == strings.ToLower(name) && u.word(i+1) != "(" {
					continue
				}
				if c.compiled(where.guard, 0) != never {
					hits = append(hits, hit{place: place{f, t.line, where}, rule: r, word: name, match: certain})
					missing[name] = nil
				}
			}
		})
	}
	return hits
}

// checkNested finds the headers that the host's compiler is to read from a directory in which only nvcc looks.
func (c *includeChecker) checkNested() (findings finding.List) {
	nested := func(included string) string {
		dir, _, _ := strings.Cut(included, "/")
		for _, fact := range api.Facts()[dir] {
			if _, known := c.table.Numbers[included]; known && fact.Kind == api.Nested && fact.HoldsFor(c.toolchain.CUDA) {
				return fact.Detail
			}
		}
		return ""
	}
	if len(c.hostBuilt) == 0 || slices.ContainsFunc(c.project.buildFiles, (*file).findsCCCL) {
		return nil
	}
	for f := range c.hostBuilt {
		if !slices.ContainsFunc(c.project.skims[f].includes, func(name string) bool { return nested(name) != "" }) {
			continue
		}
		c.project.withUnit(f, func(u *unit) {
			for i, t := range u.tokens {
				name, where := strings.Trim(t.text, `<>"`), u.scopeOf(i)
				if where.directive == "include" && nested(name) != "" && c.compiled(where.guard, 0) >= likely &&
					!c.asksForNVCC(where.guard, maxAliasChain) {
					findings = append(findings, finding.Warnf("moved-header",
						"<%s> lies under include/%s in CUDA %s, where only nvcc looks, and a C++ source includes it",
						name, nested(name), c.release).At(f.name, int(t.line)).
						Remedyf("add that directory to the include path, or link to CMake's CCCL::CCCL"))
					return
				}
			}
		})
	}
	return findings
}

// findsCCCL reports whether a build file names the libraries' directory or package, or gives C++ sources to nvcc.
func (f *file) findsCCCL() bool {
	return containsAny(f.text, "cccl CCCL (Thrust") || strings.Contains(f.text, "LANGUAGE CUDA") ||
		strings.Contains(f.text, "-x cu")
}

// asksForNVCC reports whether a guard, or one around it, names a macro of nvcc's, or one that the project defines
// only under such a guard.
func (c *includeChecker) asksForNVCC(g *guard, depth int) bool {
	for ; g != nil && depth > 0; g = g.outer {
		for _, t := range g.condition {
			if isAnyOf(t.text, "__CUDACC__ __NVCC__ __CUDA_ARCH__") || c.standsForNVCC(t.text, depth-1) {
				return true
			}
		}
	}
	return false
}

func (c *includeChecker) standsForNVCC(name string, depth int) bool {
	if _, done := c.forNVCC[name]; !done {
		c.forNVCC[name] = false // for macros that guard each other
		definitions := c.project.definitions(name, nil)
		c.forNVCC[name] = len(definitions) > 0 &&
			lists.All(definitions, func(m *macro) bool { return c.asksForNVCC(m.guard, depth) })
	}
	return c.forNVCC[name]
}
