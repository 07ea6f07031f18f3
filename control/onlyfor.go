package control

import (
	"slices"

	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/patches/dep3"
)

// Condition is a patch's Only-For field: relations over the toolkits, debian and ubuntu. The empty one always holds.
type Condition struct {
	Relations relation.List
	Line      int
}

// OnlyFor reads the condition in the header of the patch in file. The error holds a finding for each mistake.
func OnlyFor(file string, header *dep3.Header) (Condition, error) {
	var condition Condition
	var problems finding.List
	for _, field := range header.Fields() {
		if !field.Is(dep3.OnlyFor) {
			continue
		}
		relations, mistakes := parseNeeds(field.Value, append(toolkitNames(), "debian", "ubuntu"))
		switch {
		case len(relations)+len(mistakes) == 0:
			mistakes = finding.List{finding.Errorf("relation-syntax", "Only-For is empty").
				Remedyf("name a toolkit or a vendor, or remove the field")}
		case condition.Line > 0:
			mistakes = finding.List{finding.Errorf("relation-syntax", "Only-For is given twice").
				Remedyf(`join the two with "," (both) or "|" (either)`)}
		}
		problems = append(problems, mistakes.At(file, field.Line)...)
		condition = Condition{Relations: relations, Line: field.Line}
	}
	return condition, problems.Err()
}

// Holds reports whether the condition is true of a flavour in the suite with the given vendor ("debian" or "ubuntu")
// and number. A relation on an absent toolkit, or on the other vendor, is false.
func (c Condition) Holds(flavour *Flavour, vendor, number string) bool {
	holds := func(r relation.Relation) bool {
		release, present := flavour.Releases[r.Name]
		return present && allows(r, release) || r.Name == vendor && allows(r, number)
	}
	return lists.All(c.Relations, func(either relation.Alternatives) bool { return slices.ContainsFunc(either, holds) })
}
