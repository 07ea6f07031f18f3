package route

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// finish puts a draft's steps in order, and adds what a person should know about them.
func (s *search) finish(ctx context.Context, d draft) *Route {
	needs, awaiting := d.needs()
	r := &Route{OK: len(d.deadEnds) == 0, Guesses: s.guesses(d)}
	worthBuilding := d.worthBuilding()
	for _, end := range d.deadEnds {
		if end.finding.Tag != "" {
			r.Findings = append(r.Findings, withGuess(end, r.Guesses))
		}
	}
	var place func(source string)
	place = func(source string) {
		if slices.ContainsFunc(r.Steps, func(step *Step) bool { return step.Source == source }) {
			return
		}
		for _, needed := range needs[source] {
			place(needed)
		}
		n := d.nodes[d.at(source)]
		step := &Step{
			Cell: n.Cell, Why: n.why, Requested: n.requested, Needs: append([]string{}, needs[source]...),
			Breakers: append([]string{}, n.breakers...), Large: n.donor.isLarge(ctx, s.Archive, n),
			Blocked: !worthBuilding[source],
		}
		visible := reach(needs, source)
		step.Hidden = lists.Without(s.Rebuilt, func(name string) bool { return visible[name] })
		for _, other := range d.nodes {
			if visible[other.Source] {
				continue
			}
			step.Hidden = append(step.Hidden, other.Source)
			if awaiting[source] && other.Source != source {
				step.Awaits = append(step.Awaits, other.binaries...)
			}
		}
		r.Steps, r.Findings = append(r.Steps, step), append(r.Findings, s.remarks(n, step)...)
		for _, f := range n.Findings {
			if f.Tag == finding.TagGuessWithoutEffect && !slices.Contains(r.Findings, f) {
				r.Findings = append(r.Findings, f)
			}
		}
	}
	for _, n := range d.nodes {
		place(n.Source)
	}
	r.Findings = append(r.Findings, hints(r.Guesses)...)
	return r
}

// worthBuilding returns the requested steps that lead to no dead end, and all that they need.
func (d draft) worthBuilding() map[string]bool {
	edges, worth := map[string][]string{}, map[string]bool{}
	for _, n := range d.nodes {
		edges[n.Source] = []string{n.Source}
		for _, e := range slices.Concat(n.build, n.install) {
			edges[n.Source] = append(edges[n.Source], e.to)
		}
	}
	for _, n := range d.nodes {
		needed := reach(edges, n.Source)
		isNeeded := func(end deadEnd) bool { return needed[end.source] }
		if n.requested && !needed[standInSource] && !slices.ContainsFunc(d.deadEnds, isNeeded) {
			maps.Copy(worth, needed)
		}
	}
	return worth
}

// needs gives for each step those that come before it. A step also waits for those that its packages need to be
// installed, unless they need it in turn. Then it is awaiting them.
func (d draft) needs() (needs map[string][]string, awaiting map[string]bool) {
	needs, awaiting = map[string][]string{}, map[string]bool{}
	add := func(from string, edges []edge) {
		for _, e := range edges {
			switch {
			case d.at(e.to) < 0 || slices.Contains(needs[from], e.to):
			case reach(needs, e.to)[from]:
				awaiting[from] = true
			default:
				needs[from] = append(needs[from], e.to)
			}
		}
	}
	for _, n := range d.nodes {
		add(n.Source, n.build)
	}
	for _, n := range d.nodes {
		add(n.Source, n.install)
	}
	return needs, awaiting
}

// reach returns the sources that the given ones lead to.
func reach(edges map[string][]string, from ...string) map[string]bool {
	reached := map[string]bool{}
	for pending := slices.Clone(from); len(pending) > 0; pending = pending[1:] {
		for _, to := range edges[pending[0]] {
			if !reached[to] {
				reached[to], pending = true, append(pending, to)
			}
		}
	}
	return reached
}

func (s *search) remarks(n node, step *Step) finding.List {
	var remarks finding.List
	if profiles := strings.Join(n.breakers, " and "); profiles != "" {
		lacks := "what that leaves out"
		if profiles == "nocheck" {
			lacks = "its tests"
		}
		remarks = append(remarks, finding.Warnf("cycle-broken", "a full build of %s would need its own packages, "+
			"so it is built with the profile %s, and without %s", n.Source, profiles, lacks))
	}
	if step.Large {
		remarks = append(remarks, finding.Infof("large-step", "%s is large, and may take hours to build", n.Source))
	}
	if names := sourcesOf(n.withInstall); names != "" {
		remarks = append(remarks, finding.Infof("users-need-backports",
			"users of %s will need %s too, for %s", n.Source, s.Suite, names))
	} else if names := sourcesOf(n.withBuild); names != "" {
		remarks = append(remarks, finding.Infof("built-with-backports",
			"%s is built with %s from %s; if it links with those, its users will need them too", n.Source, names, s.Suite))
	}
	return remarks
}

func sourcesOf(packages []*archive.Package) string {
	names := lists.Map(packages, func(p *archive.Package) string { return p.Source })
	return strings.Join(lists.Distinct(names), ", ")
}
