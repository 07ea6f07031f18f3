package scan

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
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
	rules     map[string][]*rule // those that apply, by word

	variables map[[2]string]bool // the names declared with a rule's struct: {name, struct}
	provided  map[string]chance  // the rules' words that the project declares itself
	uses      map[string][]place // where each macro that matters is used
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
		variables: map[[2]string]bool{}, provided: map[string]chance{}, uses: map[string][]place{},
	}
	for i := range rules {
		if _, rejects := rules[i].release(toolchain); rejects {
			for word := range strings.FieldsSeq(rules[i].words) {
				c.rules[word] = append(c.rules[word], &rules[i])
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

// architectures lists 0 for the host, and the number of each CUDA target. Without targets, any major one may be meant.
func architectures(t gpu.Toolchain) []int {
	targets := t.Targets
	if len(targets) == 0 && !t.CUDA.IsZero() {
		release := t.CUDA
		for _, known := range gpu.CUDA.Descriptor().Releases {
			if !t.CUDA.Before(known) {
				release = known
			}
		}
		targets, _ = gpu.ResolveTargets(gpu.CUDA, release, []string{gpu.AllMajor})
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
	var hits []hit
	findings := c.checkPlatformDefinitions()
	for _, f := range c.project.suspects {
		if c.ctx.Err() != nil {
			break
		}
		c.project.withUnit(f, func(u *unit) {
			hits = append(hits, c.findHits(u)...)
			if len(u.tokens) == MaxTokens {
				cut := finding.Warnf("not-scanned", "not scanned from here on: the file has over %d tokens", MaxTokens)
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
	c.findUses(hits)
	reach := map[reachKey]chance{}
	for _, h := range hits {
		if c.variables[[2]string{h.variable, h.rule.owner}] {
			h.match = max(h.match, likely)
		}
		sure := min(h.match, c.notProvided(h), c.reached(h.place, h.rule.minArch, reach), c.targeted(h.rule))
		if sure != never && c.project.leftOutOfBuild(h.file) {
			sure = min(maybe, boolean(sure >= likely).truth) // one doubt makes a warning, and two make nothing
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
	return finding.List{finding.Errorf("too-large-to-scan", format, limit).At(file, 0).
		Remedyf("scan the directories that hold GPU code, one by one")}
}

func (c *checker) findHits(u *unit) []hit {
	var hits []hit
	m := newMatcher(u, c.toolchain.Toolkit)
	for name, types := range m.types {
		for _, typeName := range types {
			if isVendorType(typeName) {
				c.variables[[2]string{name, typeName}] = true
			}
		}
	}
	for i, t := range u.tokens {
		word, shown := t.text, t.text
		included := u.scopeOf(i).directive == "include"
		if included {
			shown = strings.Trim(word, `<>"`)
			word = strings.TrimSuffix(shown, ".h")
		}
		for _, r := range c.rules[word] {
			match, variable := m.match(r, i)
			switch {
			case r.shape == header && word == shown:
			case match != never && r.shape != member && r.shape != platformTest && r.shape != constantContext &&
				m.word(i+1) == "(" && m.declaredType(i) != "" && isName(m.word(i-1)):
				c.provided[word] = max(c.provided[word], min(maybe, c.compiled(u.scopeOf(i).guard, r.minArch)))
			case (match != never || variable != "") && len(hits) <= maxHits:
				hits = append(hits, hit{place{u.file, t.line, u.scopeOf(i)}, r, shown, match, variable})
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

// notProvided gives the chance that the project does not make up for a missing word by defining it.
func (c *checker) notProvided(h hit) chance {
	if _, done := c.provided["#"+h.word]; !done {
		c.provided["#"+h.word] = c.supplies(h)
	}
	return max(c.provided[h.word], c.provided["#"+h.word]).not()
}

func (c *checker) supplies(h hit) chance {
	isHeader := func(f *file) bool { return path.Base(f.name) == h.word }
	if c.project.inBuildFiles("D"+h.word) || h.rule.shape == header && slices.ContainsFunc(c.project.sources, isHeader) {
		return certain
	}
	sure := never
	for _, m := range c.project.definitions(h.word, nil) {
		// A macro that maps CUDA to HIP is not in force under CUDA.
		if h.rule.toolkit == gpu.HIP || len(m.body) == 0 || !strings.HasPrefix(m.body[0].text, "hip") {
			sure = max(sure, c.compiled(m.guard, h.rule.minArch))
		}
	}
	if sure == likely {
		return certain
	}
	return sure
}

func (c *checker) describe(h hit, sure chance) finding.Finding {
	r, subject := h.rule, h.word
	release, _ := r.release(c.toolchain)
	switch r.shape {
	case member:
		subject = r.owner + "." + h.word
	case template:
		subject += "<>"
	}
	message := fmt.Sprintf("%s is not in %s %s: it went in %s", subject, r.toolkit.Title(), release, r.gone)
	switch {
	case r.message != "":
		message = fmt.Sprintf("%s %s %s %s", subject, r.message, r.toolkit.Title(), release)
	case r.gone.IsZero():
		message = fmt.Sprintf("%s is not in %s %s: it came in %s", subject, r.toolkit.Title(), release, r.came)
	}
	return report(r.tag, sure, message).At(h.file.name, int(h.line)).Remedyf("%s", r.remedy)
}

func report(tag string, sure chance, message string) finding.Finding {
	if sure >= likely {
		return finding.Errorf(tag, "%s", message)
	}
	return finding.Warnf(tag, "%s", message)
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
