package scan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
)

// This file finds names of Thrust whose header a source leaves to another, which in this release does not bring it.

// maxFollowed bounds the #includes that are followed in one check.
const maxFollowed = 1_000_000

// checkIncludes gives warnings, since a header from outside the project may bring what is missing.
func (c *checker) checkIncludes() finding.List {
	usesThrust := func(f *file) bool { return len(c.homesIn(f)) > 0 }
	if c.toolchain.CUDA.IsZero() || !slices.ContainsFunc(c.project.sources, usesThrust) ||
		c.project.hasHeader(bundled["thrust"]) {
		return nil
	}
	var findings finding.List
	reported := map[nameInFile]bool{}
	followed := 0
	for _, f := range c.project.sources {
		if f.isHeader() || followed > maxFollowed || !f.hasExtension(".cu") && len(c.homesIn(f)) == 0 {
			continue
		}
		files, outside := c.project.reachedFrom(f, &followed)
		for _, user := range files {
			for _, home := range c.homesIn(user) {
				key := nameInFile{home.Detail, user}
				if through := c.lostThrough(home.Detail, outside); through != "" && !reported[key] {
					reported[key] = true
					findings = append(findings, c.missingInclude(user, home, through)...)
				}
			}
		}
	}
	return findings
}

// homesIn returns the facts about the header of each of Thrust's names in a file.
func (c *checker) homesIn(f *file) []*api.Fact {
	var homes []*api.Fact
	for _, word := range c.project.skims[f].words {
		for _, fact := range api.Facts()[word] {
			if lacks, sure := fact.Lacks(c.toolchain.CUDA); fact.Kind == api.Home && sure && !lacks {
				homes = append(homes, fact)
			}
		}
	}
	return homes
}

// reachedFrom returns a source with the project's headers that it may include, and what they include of Thrust and CUB.
func (p *project) reachedFrom(f *file, followed *int) (files []*file, outside map[string]bool) {
	files, outside = []*file{f}, map[string]bool{}
	seen, named := map[*file]bool{f: true}, map[string]bool{}
	for i := 0; i < len(files); i++ {
		for _, included := range p.skims[files[i]].includes {
			*followed++
			if strings.HasPrefix(included, "thrust/") || strings.HasPrefix(included, "cub/") {
				outside[included] = true
			} else if !named[included] {
				named[included] = true
				for _, header := range p.headers(included) {
					*followed++
					if !seen[header] {
						seen[header], files = true, append(files, header)
					}
				}
			}
		}
	}
	return files, outside
}

// lostThrough returns one of the included headers that brings home in other releases, if none does in this one.
func (c *checker) lostThrough(home string, included map[string]bool) (through string) {
	for header := range included {
		if header == home || !api.IsFollowed(header) {
			return ""
		}
	}
	for _, fact := range api.Facts()[home] {
		if fact.Kind != api.Brought || !included[fact.Detail] {
			continue
		}
		if lacks, sure := fact.Lacks(c.toolchain.CUDA); !lacks || !sure {
			return ""
		}
		through = cmp.Or(through, fact.Detail)
	}
	return through
}

// missingInclude places a finding at the first use of a name that may be compiled.
func (c *checker) missingInclude(f *file, home *api.Fact, through string) (findings finding.List) {
	c.project.withUnit(f, func(u *unit) {
		m := &matcher{unit: u}
		for i, t := range u.tokens {
			if name, sure := m.qualified(i); name == home.Word && sure == certain && c.compiled(u.scopeOf(i).guard, 0) != never {
				findings = finding.List{finding.Warnf("missing-include", "%s needs <%s>, which <%s> does not bring in CUDA %s",
					name, home.Detail, through, c.toolchain.CUDA).At(f.name, int(t.line)).Remedyf("include <%s>", home.Detail)}
				return
			}
		}
	})
	return findings
}
