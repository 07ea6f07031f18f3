package route

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

const tagTooLong = "route-too-long"

// obstacle is what keeps a step from being built, or its packages from being installed.
type obstacle struct {
	node
	purpose  string // "to be built" or "to be installed"
	index    *archive.Index
	problems archive.Unsatisfiable
}

// mend adds the steps that remove an obstacle, or else notes a dead end. It returns an edge for each change after
// which it is worth checking again.
func (s *search) mend(ctx context.Context, d draft, o obstacle) (_ draft, added []edge, err error) {
	if len(o.problems[0].Missing) == 0 {
		return s.untangle(ctx, d, o)
	}
	before := d
	for _, problem := range o.problems {
		_, index, err := s.view(ctx, d, "")
		if err != nil {
			return d, nil, err
		}
		if d.size() > before.size() && len(index.Fitting(problem.Missing)) > 0 {
			continue // what was added for an earlier problem has mended this one too
		}
		size := d.size()
		var to string
		d, to, err = s.supply(ctx, d, o, problem, before)
		if err != nil {
			return d, nil, err
		}
		if d.size() > size {
			added = append(added, edge{to: to, via: problem.Wanted})
		}
	}
	return d, added, nil
}

// supply adds the step that brings a missing dependency, and returns its source. before is the draft that was checked.
func (s *search) supply(
	ctx context.Context, d draft, o obstacle, problem archive.Problem, before draft,
) (draft, string, error) {
	why := fmt.Sprintf("%s needs %s %s", o.Source, problem.Missing, o.purpose)
	if len(problem.Through) > 0 {
		why = fmt.Sprintf("%s depends on %s", problem.Through[len(problem.Through)-1], problem.Missing)
	}
	candidates := s.requestedFor(problem.Missing)
	if len(candidates) == 0 {
		candidates = s.suppliers(ctx, problem.Missing, why)
	}
	isNew := func(c origin) bool { return before.at(c.source) < 0 && d.at(c.source) >= 0 }
	if slices.ContainsFunc(candidates, isNew) {
		return d, "", nil // the next check will tell, since the dependency may yet be adapted to it
	}
	best, source, end, err := s.addShortest(ctx, d, candidates)
	if source != "" || err != nil {
		return best, source, err
	}
	if len(candidates) == 0 {
		end.finding = finding.Errorf("missing-build-dependency", "no later suite has it").
			Remedyf("check its spelling, or supply it with --extra-repository or --extra-package")
	}
	end.finding.Message = fmt.Sprintf("%s, which %s lacks%s\n%s",
		why, s.Suite.Codename, s.nearest(problem.Missing), end.finding.Message)
	end.source, end.missing = o.Source, problem.Missing
	if o.purpose == "to be built" {
		end.via = problem.Wanted
	}
	return d.withDeadEnd(end), standInSource, nil
}

// suppliers returns the sources that meet a dependency, in the nearest later suite that has any.
func (s *search) suppliers(ctx context.Context, need relation.Alternatives, why string) []origin {
	for target, index := range s.target.Later(ctx) {
		if origins := (&donor{target, index}).origins(index.Fitting(need), why); len(origins) > 0 {
			return origins
		}
	}
	return nil
}

// nearest says which version of a missing package the suite has, if it has one.
func (s *search) nearest(missing relation.Alternatives) string {
	if versions := s.index.Lookup(missing[0].Name); len(versions) > 0 {
		return " (it has " + versions[0].Version + ")"
	}
	return ""
}

// addShortest adds the candidate that costs least, and returns its source. If none may be added, it says why not.
func (s *search) addShortest(
	ctx context.Context, d draft, candidates []origin,
) (best draft, source string, end deadEnd, err error) {
	const mostCompared = 4
	compared := 0
	for _, candidate := range candidates {
		if at := slices.IndexFunc(s.requests, func(r request) bool { return r.source == candidate.source }); at >= 0 {
			candidate = s.requests[at].origin
		}
		if refusal, refused := s.refuse(d, candidate); refused {
			if end.finding.Tag == "" || refusal.cycle != nil {
				end = refusal
			}
			continue
		}
		tried, err := s.add(ctx, d, candidate)
		if err != nil {
			return d, "", end, err
		}
		if source == "" || tried.shorterThan(best) {
			best, source = tried, candidate.source
		}
		compared++
		if best.size() == d.size()+1 || compared == mostCompared {
			break
		}
	}
	return best, source, end, nil
}

// refuse says why a step cannot be added.
func (s *search) refuse(d draft, o origin) (end deadEnd, refused bool) {
	switch at := slices.Index(s.open, o.source); {
	case at >= 0:
		end.cycle = slices.Clone(s.open[at:])
		circle := strings.Join(end.cycle, ", ") + " need each other to be built"
		if len(end.cycle) == 1 {
			circle = o.source + " needs its own packages to be built"
		}
		end.finding = finding.Errorf("build-cycle", "%s, and no build profile avoids that", circle)
	case d.at(o.source) >= 0 && d.nodes[d.at(o.source)].Control == nil: // its own dead end says why
	case d.at(o.source) >= 0:
		end.finding = finding.Errorf("backport-falls-short", "the backport of %s, %s, will not meet that",
			o.pkg, d.nodes[d.at(o.source)].Version)
	case s.offLimits(o) != "":
		end.finding = finding.Errorf(finding.TagNeedsDecision, "it comes from %s, which %s", o.pkg, s.offLimits(o)).
			Remedyf("if you do mean to replace that, add %s to this command", o.pkg)
	case !o.requested && s.isHopeless(d): // the dead ends so far say enough
	case !o.requested && (len(d.nodes)+len(s.open) >= len(s.requests)+maxSteps || s.tries > maxTries*len(s.requests)):
		end.finding = finding.Errorf(tagTooLong, "it comes from %s, but the route is too long already", o.pkg)
	default:
		return end, false
	}
	return end, true
}

// isHopeless reports whether the package that is being worked on has met too many dead ends to look for more.
func (s *search) isHopeless(d draft) bool {
	own := d.deadEnds[min(s.earlierDeadEnds, len(d.deadEnds)):]
	isTooLong := func(end deadEnd) bool { return end.finding.Tag == tagTooLong }
	return len(own) >= maxDeadEnds || slices.ContainsFunc(own, isTooLong)
}

// nextSuite returns the nearest later suite whose index can be had, or nil.
func (s *search) nextSuite(ctx context.Context) *donor {
	for target, index := range s.target.Later(ctx) {
		return &donor{target, index}
	}
	return nil
}

// newerThan returns the source, in the next suite, of a newer version of a package that the target has.
func (s *search) newerThan(ctx context.Context, p *archive.Package, why string) []origin {
	next := s.nextSuite(ctx)
	if next == nil {
		return nil
	}
	return next.origins(lists.Without(next.index.Lookup(p.Name), func(q *archive.Package) bool {
		return relation.CompareVersions(q.SourceVersion, p.SourceVersion) <= 0
	}), why)
}

// untangle ends a conflict by backporting a newer version of a package that has a part in it.
func (s *search) untangle(ctx context.Context, d draft, o obstacle) (draft, []edge, error) {
	problem := o.problems[0]
	conflict, _, _ := strings.Cut(problem.Message, "\n")
	var candidates []origin
	for _, name := range problem.Through {
		if p := o.index.Lookup(name)[0]; p.Suite != archive.Planned {
			why := fmt.Sprintf("%s needs a newer %s %s: %s", o.Source, name, o.purpose, conflict)
			candidates = append(candidates, s.newerThan(ctx, p, why)...)
		}
	}
	var end deadEnd
	// The package nearest to the conflict is the likeliest cure, so the others are not compared with it.
	for _, candidate := range candidates {
		tried, source, refusal, err := s.addShortest(ctx, d, []origin{candidate})
		if err != nil || source != "" {
			return tried, []edge{{to: source}}, err
		}
		if refusal.cycle != nil {
			end = refusal
			break
		}
	}
	message := fmt.Sprintf("what %s needs %s conflicts: %s\n%s", o.Source, o.purpose, problem.Message, end.finding.Message)
	end.source = o.Source
	end.finding = finding.Errorf(cmp.Or(end.finding.Tag, "conflicting-dependencies"), "%s", strings.TrimSpace(message))
	return d.withDeadEnd(end), nil, nil
}

// rescue keeps a step's packages from making those of the suite uninstallable. It backports a package that still has
// what they need, such as a library's older branch, or else newer versions of them, if they are few.
func (s *search) rescue(ctx context.Context, d draft, n node, stranded []archive.Stranded) (draft, []edge, error) {
	const mostRescued = 8 // sources
	stranded = slices.DeleteFunc(stranded, archive.Stranded.Obsolete)
	if len(stranded) == 0 || slices.Contains(s.Allow, finding.TagMakesUninstallable) {
		return d, nil, nil
	}
	var sources []string
	for _, victim := range stranded {
		sources = lists.AppendNew(sources, victim.Source)
	}
	victim, reason := stranded[0], "\nno newer "+stranded[0].Name+" can be backported"
	var candidates []origin
	if next := s.nextSuite(ctx); next != nil {
		candidates = next.origins(next.index.Fitting(victim.Need), victim.String())
	}
	if len(sources) <= mostRescued {
		candidates = append(candidates, s.newerThan(ctx, victim.Package, victim.String())...)
	} else {
		reason = fmt.Sprintf("\nthe same goes for packages of %d other sources, too many to backport", len(sources)-1)
	}
	for _, candidate := range candidates {
		tried, source, _, err := s.addShortest(ctx, d, []origin{candidate})
		if err != nil || source != "" {
			return tried, []edge{{to: source}}, err
		}
	}
	problem := finding.Errorf(finding.TagMakesUninstallable, "%s%s", victim, reason).
		Remedyf("if you can do without, add --allow %s", finding.TagMakesUninstallable)
	return d.withDeadEnd(deadEnd{source: n.Source, finding: problem}), nil, nil
}
