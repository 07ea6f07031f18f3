package relation

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
)

// Formula is a build-profile restriction, such as "<a !b> <c>". It holds if all terms of any one group do.
// The empty formula always holds.
type Formula [][]string

// ParseFormula reads the value of a Build-Profiles field.
func ParseFormula(text string) (Formula, error) {
	p := parser{text: text}
	formula := p.formula()
	if !p.atEnd() {
		p.fail(`expected a profile in "<" and ">"`)
	}
	return formula, p.err
}

func (f Formula) String() string {
	groups := lists.Map(f, func(group []string) string { return "<" + strings.Join(group, " ") + ">" })
	return strings.Join(groups, " ")
}

// Holds reports whether f is true when exactly the given profiles are on.
func (f Formula) Holds(profiles []string) bool {
	_, holds := f.Resolve(func(profile string) (bool, bool) { return slices.Contains(profiles, profile), true })
	return holds
}

// Resolve settles the profiles that decide knows. It returns what is left of f, which is empty if f now always holds,
// and false if f can no longer hold.
func (f Formula) Resolve(decide func(profile string) (on, known bool)) (rest Formula, possible bool) {
groups:
	for _, group := range f {
		var open []string
		for _, term := range group {
			profile, negated := strings.CutPrefix(term, "!")
			switch on, known := decide(profile); {
			case !known:
				open = append(open, term)
			case on == negated:
				continue groups
			}
		}
		if len(open) == 0 {
			return nil, true
		}
		rest = append(rest, open)
	}
	return rest, len(f) == 0 || len(rest) > 0
}
