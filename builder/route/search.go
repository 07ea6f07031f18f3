package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
)

const (
	// maxSteps bounds the steps that are added to those asked for. Nobody would maintain more.
	maxSteps = 60
	// maxTries bounds, for each package asked for, the builds that are simulated, with those of the ways not taken.
	maxTries = 400
	// maxDeadEnds is how many dead ends of one package are worth finding.
	maxDeadEnds = 5
)

// search holds what stays the same while drafts come and go.
type search struct {
	Options
	// target and index are the suite as it is before the first step.
	target     *archive.Target
	index      *archive.Index
	baseSystem []*archive.Package
	hidden     []string
	requests   []request

	anyProfile bool     // a cycle may be broken by any profile, and not only by nocheck and nodoc
	open       []string // the sources whose builds are being worked on, each needed by the one before
	tries      int
	// earlierDeadEnds counts those of the packages that were worked on before.
	earlierDeadEnds int
}

// request is a cell that was asked for.
type request struct {
	origin
	base     string
	packages []*archive.Package
}

func newSearch(ctx context.Context, options Options) (*search, error) {
	s := &search{Options: options, hidden: slices.Clone(options.Rebuilt)}
	var err error
	s.target, s.index, err = s.view(ctx, draft{}, "")
	if err != nil {
		return nil, err
	}
	for _, name := range options.Packages {
		if err := s.request(ctx, name); err != nil {
			return nil, err
		}
	}
	s.target, s.index, err = s.view(ctx, draft{}, "") // now without their earlier results
	if err != nil {
		return nil, err
	}
	s.baseSystem, err = s.index.Check(ctx, s.baseDepends(), nil)
	return s, err
}

// request notes the cells of a package that was asked for.
func (s *search) request(ctx context.Context, name string) error {
	cells, err := s.Sketch(ctx, name, s.target)
	if err != nil {
		return err
	}
	for _, cell := range cells {
		at := slices.IndexFunc(s.requests, func(r request) bool { return r.source == cell.Source })
		if at >= 0 && s.requests[at].base == cell.Base {
			continue
		}
		if at >= 0 {
			return fmt.Errorf("%s and %s are two versions of %s\n  name one of them", s.requests[at].pkg, name, cell.Source)
		}
		o := origin{source: cell.Source, pkg: name, variant: cell.Variant, why: "you asked for it", requested: true}
		o.donor = s.donorNamed(ctx, strings.TrimPrefix(name, cell.Source+"/"))
		_, packages := s.index.Replacing(s.newNode(o, cell).binaries)
		s.requests, s.hidden = append(s.requests, request{o, cell.Base, packages}), append(s.hidden, cell.Source)
	}
	return nil
}

func (s *search) newNode(o origin, cell Cell) node {
	return node{Cell: cell, origin: o, binaries: cell.Predict(s.Archive.Arch(), o.donor.built(cell))}
}

func (s *search) baseDepends() relation.List {
	return relation.Names(append(s.index.Essential(), "build-essential")...)
}

// view returns the target as it would be after the draft's steps, but for one.
func (s *search) view(ctx context.Context, d draft, except string) (*archive.Target, *archive.Index, error) {
	hidden := slices.Concat(s.hidden, s.open)
	for _, n := range d.nodes {
		hidden = append(hidden, n.Source)
	}
	target, err := s.Archive.View(hidden, d.planned(except)...).Target(s.Suite)
	if err != nil {
		return nil, nil, err
	}
	index, err := target.Index(ctx)
	return target, index, err
}

// sketch works a step out against the draft's other steps, since its adaptations depend on what the target has.
func (s *search) sketch(ctx context.Context, d draft, o origin, breakers []string) (node, *archive.Index, error) {
	target, index, err := s.view(ctx, d, o.source)
	if err != nil {
		return node{}, nil, err
	}
	cells, err := s.Sketch(ctx, o.pkg, target)
	if ctx.Err() != nil {
		return node{}, nil, ctx.Err()
	}
	if err != nil { // of a package that was not asked for, since those were sketched before
		problem := finding.Errorf("unusable-source", "%s cannot be used, and %s\n%v", o.pkg, o.why, err)
		cells = []Cell{{Source: o.source, Package: o.pkg, Findings: finding.List{problem}}}
	}
	cell := cells[max(0, slices.IndexFunc(cells, func(c Cell) bool { return c.Variant == o.variant }))]
	cell.Profiles = slices.Concat([]string{}, cell.Profiles, breakers)
	n := s.newNode(o, cell)
	n.breakers = breakers
	return n, index, nil
}

// run adds the requested builds, and then what their packages need to be installed, until that adds no more.
func (s *search) run(ctx context.Context) (d draft, err error) {
	s.tries = 0
	for _, request := range s.requests {
		s.earlierDeadEnds = len(d.deadEnds)
		d, err = s.add(ctx, d, request.origin)
		if err != nil {
			return d, err
		}
	}
	for size := 0; size != d.size(); {
		size = d.size()
		for i := 0; i < len(d.nodes); i++ {
			if !d.worthBuilding()[d.nodes[i].Source] {
				continue
			}
			s.earlierDeadEnds = len(d.deadEnds)
			d, err = s.makeInstallable(ctx, d, d.nodes[i].Source)
			if err != nil {
				return d, err
			}
		}
	}
	return d, nil
}

// add adds a step after all that its build needs. If that leads back to it, it looks for profiles that avoid this.
func (s *search) add(ctx context.Context, d draft, o origin) (draft, error) {
	if d.at(o.source) >= 0 {
		return d, nil
	}
	s.Progress.Stepf("finding what %s needs", o.source)
	s.open = append(s.open, o.source)
	defer func() { s.open = s.open[:len(s.open)-1] }()
	isCaught := func(tried draft) bool {
		return slices.ContainsFunc(tried.deadEnds[len(d.deadEnds):], func(end deadEnd) bool {
			return slices.Contains(end.cycle, o.source)
		})
	}
	plain, err := s.addBuild(ctx, d, o, nil)
	if err != nil || !isCaught(plain) {
		return plain, err
	}
	for _, breakers := range s.breakersOf(plain.nodes[plain.at(o.source)].Cell) {
		tried, err := s.addBuild(ctx, d, o, breakers)
		if err != nil || !isCaught(tried) && len(tried.deadEnds) < len(plain.deadEnds) {
			return tried, err
		}
	}
	return plain, nil
}

// breakersOf lists the sets of profiles that take build dependencies away, those that change the result least first.
func (s *search) breakersOf(cell Cell) [][]string {
	var harmless, others []string
	for _, r := range cell.buildRelations("Build-Depends").Relations() {
		for _, term := range slices.Concat(r.Profiles...) {
			switch profile, negated := strings.CutPrefix(term, "!"); {
			case !negated || profile == "cross" || slices.Contains(slices.Concat(cell.Profiles, harmless, others), profile):
			case profile == "nocheck" || profile == "nodoc":
				harmless = append(harmless, profile)
			case s.anyProfile:
				others = append(others, profile)
			}
		}
	}
	slices.Sort(harmless)
	sets := slices.Collect(slices.Chunk(harmless, 1))
	if len(harmless) > 1 {
		sets = append(sets, harmless)
	}
	for _, profile := range others {
		sets = append(sets, []string{profile})
		if len(harmless) > 0 {
			sets = append(sets, slices.Concat(harmless, []string{profile}))
		}
	}
	return sets
}

// addBuild mends what keeps a step's build dependencies from being installed, until they can be or nothing helps.
func (s *search) addBuild(ctx context.Context, d draft, o origin, breakers []string) (draft, error) {
	s.tries++
	var causes []edge
	for {
		n, index, err := s.sketch(ctx, d, o, breakers)
		if err != nil {
			return d, err
		}
		if n.Findings.HasErrors() {
			for _, problem := range finding.From(n.Findings.Err()) {
				if !strings.HasPrefix(problem.Message, o.source) {
					problem.Message = o.source + ": " + problem.Message
				}
				d = d.withDeadEnd(deadEnd{source: o.source, finding: problem})
			}
			return d.with(n), nil
		}
		depends := n.buildRelations("Build-Depends").Reduce(index.Arch(), n.Profiles)
		conflicts := n.buildRelations("Build-Conflicts").Reduce(index.Arch(), n.Profiles)
		size := d.size()
		d, err = s.addRequestedFirst(ctx, d, depends)
		if err != nil {
			return d, err
		}
		if d.size() > size {
			continue
		}
		chosen, err := index.Check(ctx, slices.Concat(depends, s.baseDepends()), conflicts)
		if problems, unsatisfiable := errors.AsType[archive.Unsatisfiable](err); unsatisfiable {
			var added []edge
			d, added, err = s.mend(ctx, d, obstacle{n, "to be built", index, problems})
			causes = append(causes, added...)
			if err == nil && len(added) > 0 {
				continue
			}
			chosen = firstFitting(index, depends)
		}
		n.build, n.withBuild = slices.Concat(causes, s.edges(n, depends, chosen)), s.fromBackports(chosen)
		return d.with(n), err
	}
}

// addRequestedFirst adds the requested steps that supply a build, unless they need that build in turn. Whoever asks
// for a library and its user wants the one built with the other, even if the suite's would do.
func (s *search) addRequestedFirst(ctx context.Context, d draft, depends relation.List) (draft, error) {
	for _, need := range depends {
		for _, o := range s.requestedFor(need[:1]) {
			if slices.Contains(s.open, o.source) {
				continue
			}
			tried, err := s.add(ctx, d, o)
			if err != nil {
				return d, err
			}
			hasBreakers := slices.ContainsFunc(tried.nodes[len(d.nodes):], func(n node) bool { return n.breakers != nil })
			if len(tried.deadEnds) == len(d.deadEnds) && !hasBreakers {
				d = tried
			}
		}
	}
	return d, nil
}

// requestedFor returns the requested steps whose packages would meet a dependency.
func (s *search) requestedFor(need relation.Alternatives) []origin {
	var origins []origin
	for _, request := range s.requests {
		if slices.ContainsFunc(request.packages, func(p *archive.Package) bool { return p.Meets(need, s.index.Arch()) }) {
			origins = append(origins, request.origin)
		}
	}
	return origins
}

// makeInstallable mends what keeps a step's packages from being installed, and what they would do to the suite's.
func (s *search) makeInstallable(ctx context.Context, d draft, source string) (draft, error) {
	for {
		old := d.nodes[d.at(source)]
		if old.Control == nil {
			return d, nil
		}
		n, before, err := s.sketch(ctx, d, old.origin, old.breakers)
		if err != nil {
			return d, err
		}
		n.build, n.withBuild = old.build, old.withBuild
		n.install = lists.Without(old.install, func(e edge) bool { return e.incidental })
		d = d.with(n)
		index, binaries := before.Replacing(n.binaries)
		var problems archive.Unsatisfiable
		for _, binary := range binaries {
			chosen, err := index.CheckPackage(ctx, binary)
			more, unsatisfiable := errors.AsType[archive.Unsatisfiable](err)
			if err != nil && !unsatisfiable {
				return d, err
			}
			for _, problem := range more {
				problem.Through = slices.Insert(problem.Through, 0, binary.Name)
				problems = append(problems, problem)
			}
			n.install = append(n.install, s.edges(n, slices.Concat(binary.PreDepends, binary.Depends), chosen)...)
			n.withInstall = append(n.withInstall, s.fromBackports(chosen)...)
		}
		var added []edge
		if len(problems) > 0 {
			d, added, err = s.mend(ctx, d, obstacle{n, "to be installed", index, problems})
		} else {
			d, added, err = s.rescue(ctx, d, n, before.Strands(n.binaries))
		}
		n.install = append(n.install, added...)
		d = d.with(n)
		if err != nil || len(added) == 0 || !d.worthBuilding()[source] {
			return d, err
		}
	}
}

// firstFitting is what stands for a solution where there is none.
func firstFitting(index *archive.Index, depends relation.List) []*archive.Package {
	var packages []*archive.Package
	for _, need := range depends {
		if fitting := index.Fitting(need); len(fitting) > 0 {
			packages = append(packages, fitting[0])
		}
	}
	return packages
}

// edges leads from a step to those whose packages were chosen for its dependencies.
func (s *search) edges(n node, depends relation.List, chosen []*archive.Package) []edge {
	var edges []edge
	for _, p := range chosen {
		if p.Suite != archive.Planned || p.Source == n.Source {
			continue
		}
		edges = append(edges, edge{to: p.Source, incidental: true})
		for _, need := range depends {
			if p.Meets(need, s.index.Arch()) && len(s.index.Fitting(need)) == 0 {
				edges = append(edges, edge{to: p.Source, via: need})
			}
		}
	}
	return edges
}

func (s *search) fromBackports(chosen []*archive.Package) []*archive.Package {
	return lists.Without(chosen, func(p *archive.Package) bool {
		return s.Suite.Pocket == "" || p.Suite != s.Suite.String()
	})
}
