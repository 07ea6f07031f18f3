package control

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
)

// decider settles, for one variant, the profiles that belong to the variants. It leaves all others open.
func (p *Packaging) decider(v *Variant) func(profile string) (on, known bool) {
	return func(profile string) (on, known bool) {
		name, ours := strings.CutPrefix(profile, p.profile(""))
		return name == v.Name, ours && (name == Base || slices.Contains(p.variantNames(), name))
	}
}

// builds reports whether a stanza's profiles let the variant build it.
func (p *Packaging) builds(v *Variant, b *binary) bool {
	_, possible := b.profiles.Resolve(p.decider(v))
	return possible
}

// assignBinaries works out what each variant ships, and refuses what apt could not tell apart.
func (p *Packaging) assignBinaries() error {
	base := p.Variants[0]
	var problems finding.List
	for _, v := range p.Variants {
		v.ships = map[string]string{}
		for _, b := range p.binaries {
			problems = append(problems, p.assign(v, b, v != base && p.builds(base, b))...)
		}
	}
	if len(base.Binaries) == 0 && base.line("") == 0 && len(p.Variants) > 1 {
		p.Variants = p.Variants[1:]
	}
	if problems.HasErrors() {
		return problems
	}
	return slices.Concat(p.emptyVariants(), p.clashes()).Err()
}

func (p *Packaging) assign(v *Variant, b *binary, belongsToBase bool) finding.List {
	rename, renamed := v.renames[b.name]
	switch {
	case renamed && !p.builds(v, b):
		return finding.List{finding.Errorf("rename-unbuilt",
			"%s is renamed, but its Build-Profiles leave it out of the variant %s", b.name, v.Name).
			At(variantsFile, rename.Line).
			Remedyf("remove the pair, or change the stanza at %s:%d", controlFile, b.line)}
	case p.builds(v, b) && (renamed || !belongsToBase) && len(narrow(b.archs, v.Architecture)) > 0:
		v.ships[b.name] = cmp.Or(rename.Text, b.name)
		v.Binaries = append(v.Binaries, v.ships[b.name])
	}
	return nil
}

func (p *Packaging) emptyVariants() finding.List {
	var problems finding.List
	for _, v := range p.Variants {
		if len(v.Binaries) > 0 {
			continue
		}
		first := p.binaries[0].name
		problem := finding.Errorf("empty-variant", "the variant %s would ship no package", v.Name).
			Remedyf("give it the base's under new names (Rename: %s %s-%s), or its own (Build-Profiles: <%s>)",
				first, first, v.Name, v.Profile)
		if len(v.renames) > 0 {
			problem = problem.Remedyf("its Architecture leaves none of the packages that it renames")
		}
		problems = append(problems, v.place("Variant", problem)...)
	}
	return problems
}

func (p *Packaging) clashes() finding.List {
	var problems finding.List
	sources, shippers := map[string]*Variant{}, map[string]*Variant{}
	for _, v := range p.Variants {
		if other := sources[v.Source]; other != nil {
			problem := finding.Errorf("name-clash", "the variants %s and %s would both be the source package %s",
				other.Name, v.Name, v.Source).Remedyf("give one another Source")
			problems = append(problems, v.place("Source", problem)...)
		}
		sources[v.Source] = v
		for _, b := range p.binaries {
			name, shipped := v.ships[b.name]
			if !shipped {
				continue
			}
			if other := shippers[name]; other != nil {
				line := cmp.Or(v.renames[b.name].Line, v.line("Variant"))
				problems = append(problems, clash(name, other, v).At(variantsFile, line).
					Remedyf("give each its own name, as in: Rename: %s %s-%s", b.name, b.name, v.Name))
			}
			shippers[name] = v
		}
	}
	return problems
}

func clash(name string, first, second *Variant) finding.Finding {
	if first == second {
		return finding.Errorf("name-clash", "the variant %s would ship two packages named %s", first.Name, name)
	}
	return finding.Errorf("name-clash", "the variants %s and %s would both ship %s, so apt would upgrade one to the other",
		first.Name, second.Name, name)
}

// family returns every name under which some variant ships a stanza. Such packages hold the same files.
func (p *Packaging) family(stanza string) []string {
	var names []string
	for _, v := range p.Variants {
		if name, shipped := v.ships[stanza]; shipped {
			names = append(names, name)
		}
	}
	return names
}

// nameIn returns what a stanza's package is called from the variant's point of view: its own, or else the base's.
func (p *Packaging) nameIn(v *Variant, stanza string) string {
	if base := p.Variants[0]; base.Name == Base {
		return cmp.Or(v.ships[stanza], base.ships[stanza], stanza)
	}
	return cmp.Or(v.ships[stanza], stanza)
}
