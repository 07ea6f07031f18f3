package scan

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/parallel"
)

// project indexes a tree by a quick look at each file's words. Only files that may matter are then parsed.
type project struct {
	sources    []*file
	buildFiles []*file
	skims      map[*file]skimmed
	definers   map[string][]*file // for each name, the sources that seem to #define it
	defines    int                // how many there seem to be; past maxDefines, definers is incomplete
	kept       int                // the tokens that units hold
	units      map[*file]*unit
	configured map[string]bool    // the words of the build files, made on first use
	listings   map[string]listing // by directory, made on first use
	byBase     map[string][]*file // by the last part of their names, made on first use

	hasHIPSources, refusesDeprecated func() bool
	cudaTargets                      func() []string
	includeGraph                     func() *includeGraph
}

// listing counts the sources of a directory that the build files do and do not name.
type listing struct{ named, unnamed int }

func newProject(files map[string]*file) *project {
	p := &project{definers: map[string][]*file{}, units: map[*file]*unit{}, skims: map[*file]skimmed{}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if f := files[name]; f.language != notBuildFile {
			p.buildFiles = append(p.buildFiles, f)
		} else {
			p.sources = append(p.sources, f)
		}
	}
	p.hasHIPSources = sync.OnceValue(func() bool {
		return slices.ContainsFunc(p.sources, func(f *file) bool { return strings.Contains(path.Base(f.name), ".hip") })
	})
	p.refusesDeprecated = sync.OnceValue(func() bool { return refusesDeprecated(p.buildFiles) })
	p.cudaTargets = sync.OnceValue(func() []string {
		names, _ := targetsOf(p.buildFiles, gpu.CUDA)
		return names
	})
	p.includeGraph = sync.OnceValue(p.newIncludeGraph)
	var mu sync.Mutex
	_ = parallel.Each(p.sources, func(f *file) error {
		s := skim(f.text)
		mu.Lock()
		defer mu.Unlock()
		p.defines += len(s.defined)
		if p.defines > maxDefines {
			return nil
		}
		for _, name := range s.defined {
			if known := p.definers[name]; len(known) == 0 || known[len(known)-1] != f {
				p.definers[name] = append(known, f)
			}
		}
		s.defined = nil
		p.skims[f] = s
		return nil
	})
	for _, definers := range p.definers {
		slices.SortFunc(definers, func(a, b *file) int { return strings.Compare(a.name, b.name) })
	}
	return p
}

// sourcesWhere tests the sources in parallel, and keeps their order.
func (p *project) sourcesWhere(test func(*file) bool) []*file {
	var mu sync.Mutex
	passed := map[*file]bool{}
	_ = parallel.Each(p.sources, func(f *file) error {
		passes := test(f)
		mu.Lock()
		defer mu.Unlock()
		passed[f] = passes
		return nil
	})
	return lists.Filter(p.sources, func(f *file) bool { return passed[f] })
}

// mentioning returns the sources that hold any of the words.
func (p *project) mentioning(words map[string]bool) []*file {
	if len(words) == 0 {
		return nil
	}
	var set wordSet
	skimmed := true
	for word := range words {
		set.add(word)
		skimmed = skimmed && watched().has(word)
	}
	if skimmed {
		return lists.Filter(p.sources, func(f *file) bool { return slices.ContainsFunc(p.skims[f].words, set.has) })
	}
	return p.sourcesWhere(func(f *file) bool { return set.holdsAny(f.text) })
}

// headers returns the project's own files that an #include may mean, and the templates for one.
func (p *project) headers(included string) []*file {
	if p.byBase == nil {
		p.byBase = map[string][]*file{}
		for _, f := range slices.Concat(p.sources, p.buildFiles) {
			base := path.Base(strings.TrimSuffix(f.name, ".in"))
			p.byBase[base] = append(p.byBase[base], f)
		}
	}
	suffix := path.Join("/", included)
	return lists.Filter(p.byBase[path.Base(included)], func(f *file) bool {
		return strings.HasSuffix("/"+strings.TrimSuffix(f.name, ".in"), suffix)
	})
}

func (p *project) hasHeader(included string) bool { return len(p.headers(included)) > 0 }

// withUnit lends a parsed file. Its tokens are dropped afterwards; its macros and guards stay.
func (p *project) withUnit(f *file, use func(*unit)) {
	u := parseUnit(f)
	use(u)
	u.tokens, u.scopes, u.tested = nil, nil, nil
	if p.units[f] == nil {
		p.kept += u.kept
	}
	p.units[f] = u
}

// definitions returns the #defines of a name in files other than one.
func (p *project) definitions(name string, except *file) []*macro {
	var macros []*macro
	for _, f := range p.definers[name] {
		if f == except {
			continue
		}
		if p.units[f] == nil {
			p.withUnit(f, func(*unit) {})
		}
		for _, m := range p.units[f].macros[name] {
			if !m.undefines {
				macros = append(macros, m)
			}
		}
	}
	return macros
}

// configures reports whether a build file may define a macro: it holds the name, or -D and the name.
func (p *project) configures(name string) bool {
	return p.inBuildFiles(name) || p.inBuildFiles("D"+name)
}

// mayDefine reports whether a source or a build file, scripts included, seems to define a macro.
func (p *project) mayDefine(name string) bool {
	return len(p.definers[name]) > 0 ||
		slices.ContainsFunc(p.buildFiles, func(f *file) bool { return strings.Contains(f.text, name) })
}

// leftOutOfBuild reports whether the build files name nearly all the sources of a directory, but not this one.
func (p *project) leftOutOfBuild(f *file) bool {
	const fewestNamed, namedPerUnnamed = 8, 4
	named := func(f *file) bool {
		stem, _, _ := strings.Cut(path.Base(f.name), ".")
		all := true
		eachWord(stem, func(start, end int) { all = all && p.inBuildFiles(stem[start:end]) })
		return all
	}
	if f.isHeader() || named(f) {
		return false
	}
	if p.listings == nil {
		p.listings = map[string]listing{}
		for _, other := range p.sources {
			l := p.listings[path.Dir(other.name)]
			if !other.isHeader() && named(other) {
				l.named++
			} else if !other.isHeader() {
				l.unnamed++
			}
			p.listings[path.Dir(other.name)] = l
		}
	}
	l := p.listings[path.Dir(f.name)]
	return l.named >= max(fewestNamed, namedPerUnnamed*l.unnamed)
}

func (p *project) inBuildFiles(word string) bool {
	if p.configured == nil {
		p.configured = map[string]bool{}
		for _, f := range p.buildFiles {
			if f.language != script && f.language != binding {
				eachWord(f.text, func(start, end int) { p.configured[f.text[start:end]] = true })
			}
		}
	}
	return p.configured[word]
}
