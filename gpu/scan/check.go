package scan

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
	"github.com/gpudeb/gpudeb/internal/lists"
)

const (
	maxMacroChain = 16        // how many macros deep a use is followed
	maxDefines    = 1_000_000 // in all sources
	maxKept       = 5_000_000 // tokens of macros and conditions, in the sources that hold a rule's word
	maxHits       = 100_000   // in sources, and again in build files
)

// checker holds a project against one toolchain.
type checker struct {
	ctx       context.Context
	project   *project
	toolchain gpu.Toolchain
	passes    []*pass
	rules     map[string][]*rule // those that apply, by word, once asked for
	owners    map[string]bool    // the structs that lack a member

	aliases   map[string]string   // the project's own names for owners, and for functions whose arguments changed
	pasters   map[string][]*macro // the macros that paste a toolkit's names together
	variables map[[2]string]bool  // the names declared with a rule's struct: {name, struct}
	declared  map[string]chance   // the rules' words that the project declares itself
	provided  map[string]chance   // and those that it supplies in any way, once asked for
	uses      map[string][]place  // where each macro that matters is used
}

// place is where a word stands.
type place struct {
	file *file
	line int32
	scope
}

// hit is a word that a rule is about.
type hit struct {
	place
	rule     *rule
	word     string
	match    chance
	variable string
}

func newChecker(ctx context.Context, p *project, toolchain gpu.Toolchain) *checker {
	c := &checker{
		ctx: ctx, project: p, toolchain: toolchain, rules: map[string][]*rule{},
		owners: map[string]bool{}, aliases: map[string]string{}, variables: map[[2]string]bool{},
		pasters:  map[string][]*macro{},
		declared: map[string]chance{}, provided: map[string]chance{}, uses: map[string][]place{},
	}
	for _, r := range handRules {
		c.owners[r.owner] = c.owners[r.owner] || r.owner != "" && r.holdsFor(toolchain)
	}
	for word, facts := range api.Facts() {
		if slices.ContainsFunc(facts, func(f *api.Fact) bool { return f.Kind == api.Member }) {
			for _, fact := range lacking(api.Member, word, toolchain) {
				c.owners[fact.Detail] = true
			}
		}
	}
	for _, arch := range architectures(toolchain) {
		c.passes = append(c.passes, &pass{
			project: p, toolchain: toolchain, arch: arch, chances: map[*guard]chance{}, elsewhere: map[nameInFile]meaning{},
		})
	}
	return c
}

// suspects returns the sources that hold a word which matters for this toolchain.
func (c *checker) suspects() []*file {
	usesAlias := map[*file]bool{}
	for _, f := range slices.Concat(c.findAliases(), c.findPasters()) {
		usesAlias[f] = true
	}
	return lists.Without(c.project.sources, func(f *file) bool {
		s := c.project.skims[f]
		return !usesAlias[f] && !s.opens && !slices.ContainsFunc(s.words, func(word string) bool {
			return c.owners[word] || slices.ContainsFunc(c.rulesFor(word), func(r *rule) bool {
				return r.shape != redefined || slices.Contains(s.declared, word)
			})
		})
	})
}

// architectures lists 0 for the host, and the number of each CUDA target. Without targets, any major one may be meant.
func architectures(t gpu.Toolchain) []int {
	targets := t.Targets
	if len(targets) == 0 && !t.CUDA.IsZero() {
		targets, _ = gpu.ResolveTargets(gpu.CUDA, gpu.LastKnown(gpu.CUDA, t.CUDA), []string{gpu.AllMajor})
	}
	numbers := []int{0}
	for _, target := range targets {
		if number, err := strconv.Atoi(strings.TrimPrefix(gpu.Chip(target), "sm_")); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (c *checker) checkSources() finding.List {
	if c.project.defines > maxDefines {
		return tooLarge("the sources define more macros than the limit of %d", maxDefines, "")
	}
	hits, findings := c.checkIncludes()
	findings = append(findings, slices.Concat(c.checkPlatformDefinitions(), c.checkBundledCUB())...)
	for _, f := range c.suspects() {
		if c.ctx.Err() != nil {
			break
		}
		c.project.withUnit(f, func(u *unit) {
			hits = append(hits, c.findHits(u)...)
			if len(u.tokens) == MaxTokens {
				cut := finding.Warnf(finding.TagNotScanned, "not scanned from here on: the file has over %d tokens", MaxTokens)
				findings = append(findings, cut.At(f.name, int(u.tokens[MaxTokens-1].line)))
			}
		})
		if len(hits) > maxHits {
			return tooManyHits(f)
		}
		if c.project.kept > maxKept {
			return tooLarge("up to this file, macros and conditions have more than %d tokens", maxKept, f.name)
		}
	}
	hits = slices.DeleteFunc(hits, func(h hit) bool { return c.compiled(h.guard, h.rule.minArch) == never })
	c.findUses(hits)
	c.findDeclared(hits)
	reach := map[reachKey]chance{}
	for _, h := range hits {
		if c.variables[[2]string{h.variable, h.rule.owner}] {
			h.match = max(h.match, likely)
		}
		sure := min(h.match, c.notProvided(h), c.reached(h.place, h.rule.minArch, reach), c.targeted(h.rule))
		if sure != never && c.project.leftOutOfBuild(h.file) {
			sure = min(maybe, boolean(sure >= likely).truth) // one doubt makes a warning, and two make nothing
		}
		if h.rule.warns {
			sure = min(sure, maybe)
		}
		if sure != never {
			findings = append(findings, c.describe(h, sure))
		}
	}
	return findings
}

func tooManyHits(f *file) finding.List {
	return tooLarge("up to this file, more than %d places need a look", maxHits, f.name)
}

func tooLarge(format string, limit int, file string) finding.List {
	return finding.List{finding.Errorf(finding.TagTooLargeToScan, format, limit).At(file, 0).
		Remedyf("scan the directories that hold GPU code, one by one")}
}

func (c *checker) findHits(u *unit) []hit {
	var hits []hit
	m := c.newMatcher(u)
	for name, types := range m.types {
		for _, typeName := range types {
			if c.owners[typeName] {
				c.variables[[2]string{name, typeName}] = true
			}
		}
	}
	for i, t := range u.tokens {
		word, named := t.text, certain
		if u.scopeOf(i).directive == "include" {
			word = strings.Trim(word, `<>"`)
		} else if word[0] == '"' {
			word = unsyncedInstruction(word)
		} else if !clex.IsName(word) {
			continue
		} else if name, sure := m.qualified(i); sure != never {
			word, named = name, sure
		}
		if c.pasters[word] != nil && len(hits) <= maxHits {
			hits = append(hits, c.pastedHits(u, i)...)
		}
		rules := c.rulesFor(word)
		if original := c.aliases[word]; original != "" { // a name that is gone is reported where the alias is defined
			rules = lists.Filter(c.rulesFor(original), (*rule).followsAliases)
			if len(rules) > 0 && rules[0].shape == constantContext && len(c.project.definers[word]) > 1 {
				named = maybe // WARP_SIZE may be a number here
			}
			word = original
		}
		for _, r := range rules {
			match, variable := m.match(r, i, strings.Contains(word, "::"))
			if r.fact != nil && isROCmThrust(r.fact) {
				match = min(match, max(maybe, m.isGPUCode(gpu.HIP))) // the file may be for NVIDIA's Thrust
			}
			if r.shape == belowFloor {
				match = min(match, c.compiledBelow(u.scopeOf(i).guard, r.count))
			}
			if match == never && variable == "" || len(hits) > maxHits {
				continue
			}
			where := place{u.file, t.line, u.scopeOf(i)}
			if r.shape == defined {
				where.macro = nil // it is the toolkit that uses it
			}
			hits = append(hits, hit{where, r, word, min(match, named), variable})
			if match != never {
				break
			}
		}
	}
	return hits
}

// findUses finds where the macros that hold hits are used, then where the macros that use those are, and so on.
func (c *checker) findUses(hits []hit) {
	wanted := map[string]bool{}
	want := func(p place) {
		if p.macro != nil && c.compiled(p.guard, 0) != never {
			if _, searched := c.uses[p.macro.name]; !searched {
				wanted[p.macro.name], c.uses[p.macro.name] = true, nil
			}
		}
	}
	for _, h := range hits {
		want(h.place)
	}
	for round := 0; round < maxMacroChain && len(wanted) > 0 && c.ctx.Err() == nil; round++ {
		names := wanted
		wanted = map[string]bool{}
		for _, f := range c.project.mentioning(names) {
			c.project.withUnit(f, func(u *unit) {
				for i, t := range u.tokens {
					if !names[t.text] || u.tested[i] {
						continue
					}
					use, known := place{file: f, scope: u.scopeOf(i)}, c.uses[t.text]
					if len(known) == 0 || known[len(known)-1] != use {
						c.uses[t.text] = append(known, use)
						want(use)
					}
				}
			})
		}
	}
}

// compiled gives the chance that a guard holds in any pass for minArch or later.
func (c *checker) compiled(g *guard, minArch int) chance {
	best := never
	for _, p := range c.passes {
		if p.arch >= minArch && best != certain {
			best = max(best, p.holds(g))
		}
	}
	return best
}

// compiledBelow gives the chance that a guard holds for any CUDA target before one. If the targets are not given,
// those of the build files count, or else any.
func (c *checker) compiledBelow(g *guard, arch int) chance {
	isBelow := func(number int) bool { return 0 < number && number < arch }
	if len(c.toolchain.Targets) == 0 {
		named := c.project.cudaTargets()
		if len(named) > 0 && !slices.ContainsFunc(architectures(gpu.Toolchain{Targets: named}), isBelow) {
			return never
		}
	}
	best := never
	for _, p := range c.passes {
		if isBelow(p.arch) {
			best = max(best, p.holds(g))
		}
	}
	return best
}

// targeted allows for a package whose own targets, which are not known, may all be older than a rule is about.
func (c *checker) targeted(r *rule) chance {
	if len(c.toolchain.Targets) == 0 && len(c.passes) > 1 && c.passes[1].arch < r.minArch {
		return maybe
	}
	return certain
}

type reachKey struct {
	macro   *macro
	minArch int
}

// reached gives the chance that the compiler meets a place. In a macro, that takes a use of the macro.
func (c *checker) reached(p place, minArch int, known map[reachKey]chance) chance {
	sure := c.compiled(p.guard, minArch)
	if p.macro == nil || sure == never {
		return sure
	}
	key := reachKey{p.macro, minArch}
	if _, done := known[key]; !done {
		known[key] = never // for macros that use each other
		for _, use := range c.uses[p.macro.name] {
			// Only a header lends its macros to other files.
			if use.file == p.file || p.file.isHeader() {
				known[key] = max(known[key], c.reached(use, minArch, known))
			}
		}
	}
	return min(sure, known[key])
}

// checkPlatformDefinitions finds the sources that choose HIP's platform by an old macro alone.
func (c *checker) checkPlatformDefinitions() finding.List {
	var findings finding.List
	for _, old := range oldPlatformMacros {
		for _, m := range c.project.definitions(old, nil) {
			if slices.Contains(c.unreadPlatformMacros(m.unit.file), old) && c.compiled(m.guard, 0) != never {
				findings = append(findings, c.platformUnread(old).At(m.unit.name, int(m.line)))
			}
		}
	}
	return findings
}
