package chain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// tooOld advises on a build whose error asks for a newer version of one of its build dependencies. A packaging often
// leaves out the bounds that its own suite meets, and then no index can show that need.
func tooOld(ctx context.Context, job *plan.Job, failure finding.List) finding.List {
	text := strings.ToLower(fmt.Sprint(failure.Err()))
	later, _ := job.Target.NextSources(ctx) // without that index there is no advice
	if later == nil || !strings.Contains(text, "version") {
		return nil
	}
	text = "-" + strings.Join(strings.FieldsFunc(text, isSeparator), "-") + "-"
	advice := map[string]finding.Finding{}
	for _, p := range job.Solution.Install {
		name := "-" + strings.Join(strings.FieldsFunc(p.Source, isSeparator), "-") + "-"
		isDirect := slices.ContainsFunc(slices.Concat(job.Depends...), func(r relation.Relation) bool {
			return r.Name == p.Name
		})
		newer := later.Lookup(p.Source)
		if !isDirect || !strings.Contains(text, name) || len(newer) == 0 ||
			relation.CompareVersions(dsc.UpstreamVersion(newer[0].Version), dsc.UpstreamVersion(p.SourceVersion)) <= 0 {
			continue
		}
		advice[p.Source] = finding.Infof("dependency-too-old", "the error names %s, which is %s here and %s in %s",
			p.Source, p.SourceVersion, newer[0].Version, newer[0].Suite).
			Remedyf("to backport it first, add %s to the packages of this command", p.Source)
	}
	var findings finding.List
	for _, source := range slices.Sorted(maps.Keys(advice)) {
		findings = append(findings, advice[source])
	}
	return findings
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
