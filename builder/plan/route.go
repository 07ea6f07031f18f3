package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/builder/route"
	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/source"
)

// Route finds what else must be backported to bring the packages to one suite, and in which order.
// It reads only their packaging, so it checks no patch. A package's results are looked for in OUT/SOURCE.
// A bare name stands for the source package of the nearest later suite. rebuilt is as in [route.Options].
func Route(ctx context.Context, packages, rebuilt []string, options Options) (*route.Route, error) {
	target, err := options.Target()
	if err != nil {
		return nil, err
	}
	var prefetch sync.WaitGroup
	defer prefetch.Wait()
	prefetch.Go(func() { _ = fetchIndexes(ctx, target) }) // whatever fails here, the search reports
	r := &router{options: options, asked: slices.Clone(packages)}
	for i, name := range packages {
		if plaintext.IsPackageName(name) && !files.Exists(name) {
			r.asked[i], err = inLaterSuite(ctx, name, target, options.Archive)
			if err != nil {
				return nil, err
			}
		}
	}
	return r.find(ctx, target.Suite, rebuilt)
}

// Target returns the one suite that the options name, to which a route leads.
func (o Options) Target() (*archive.Target, error) {
	targets, err := o.targets()
	if err != nil {
		return nil, err
	}
	if len(targets) > 1 {
		return nil, errors.New("a route leads to one suite; name one with --suite")
	}
	return targets[0], nil
}

// TargetOf returns the suite that a result was built for, with its backports if the options ask for them.
func (o Options) TargetOf(r result.Result) (*archive.Target, error) {
	if o.Archive.Arch() != r.Architecture {
		return nil, fmt.Errorf("%s was built for %s; add --arch %[2]s", r.ID, r.Architecture)
	}
	o.Suites = []string{archive.Suite{Codename: path.Dir(r.ID), Pocket: r.Pocket}.String()}
	return o.Target()
}

// inLaterSuite returns NAME/SUITE for the nearest suite after the target that has a source package of that name.
func inLaterSuite(ctx context.Context, name string, target *archive.Target, client *archive.Client) (string, error) {
	var nearest error
	for later := target.Next(); later != nil; later = later.Next() {
		_, err := client.FindSource(ctx, name, later.Suite)
		if err == nil {
			return name + "/" + later.Suite.Codename, nil
		}
		nearest = cmp.Or(nearest, err)
		if finding.From(err) == nil {
			break
		}
	}
	return "", cmp.Or(nearest, fmt.Errorf("no suite follows %s; write %s/SUITE", target.Suite.Codename, name))
}

// router sketches packages for a route. It loads each once.
type router struct {
	options Options
	asked   []string
	loaded  memo.Map[*source.Package]
}

func (r *router) find(ctx context.Context, suite archive.Suite, rebuilt []string) (*route.Route, error) {
	return route.Find(ctx, route.Options{
		Archive: r.options.Archive, Suite: suite, Packages: r.asked, Rebuilt: rebuilt,
		Allow: r.options.Allow, Sketch: r.sketch, Progress: r.options.Progress,
	})
}

func (r *router) sketch(ctx context.Context, name string, target *archive.Target) ([]route.Cell, error) {
	options := r.options
	if !slices.Contains(r.asked, name) {
		options.Variants, options.Orig, options.Ref = nil, "", ""
	}
	pkg, err := r.loaded.Get(name, func() (*source.Package, error) { return Load(ctx, name, options) })
	if err != nil {
		return nil, err
	}
	w := newWork(pkg, options)
	if options.Out != "" {
		w.Out = filepath.Join(options.Out, pkg.Name)
	}
	variants, err := w.variants()
	if err != nil {
		return nil, err
	}
	cells := make([]route.Cell, len(variants))
	for i, variant := range variants {
		cells[i], err = w.newJob(target, variant).sketch(ctx)
		if err != nil {
			return nil, err
		}
		cells[i].Package = name
	}
	return cells, nil
}

// sketch works out as much of a new job as a route needs.
func (j *Job) sketch(ctx context.Context) (route.Cell, error) {
	if err := j.resolve(ctx); err != nil {
		return route.Cell{}, err
	}
	if !j.resolved {
		// With a later suite's toolkit among its build dependencies, the route will backport that.
		if later := j.laterFlavour(ctx); later != nil {
			j.Spec.Flavour, j.Toolchain, j.Findings = later, later.Toolchain, nil
		}
	}
	j.Findings = append(j.work.checkArchitecture(j.written), j.Findings...)
	var err error
	j.InputHash, err = j.Package.InputHash(ctx, j.Spec)
	if err == nil {
		err = j.number(ctx)
	}
	if err := j.note(err); err != nil {
		return route.Cell{}, err
	}
	return j.routeCell()
}

// laterFlavour returns the job's variant with the toolkit of the nearest later suite that has one for it, if that takes
// packages which the target lacks.
func (j *Job) laterFlavour(ctx context.Context) *control.Flavour {
	own, err := j.Target.Index(ctx)
	if err != nil || len(j.variant.Toolkit) == 0 {
		return nil
	}
	isLacking := func(need relation.Alternatives) bool { return len(own.Fitting(need)) == 0 }
	for _, index := range j.Target.Later(ctx) {
		flavour, findings := j.Package.Packaging.Resolve(j.variant, index, j.Profiles)
		if !findings.HasErrors() && slices.ContainsFunc(flavour.Added, isLacking) {
			return flavour
		}
	}
	return nil
}

// routeCell describes a job that has its toolkit and its version.
func (j *Job) routeCell() (route.Cell, error) {
	cell := route.Cell{
		Source: j.Source, Variant: j.Variant, ID: j.ID, Version: j.Version, Profiles: j.Profiles,
		Name: j.Package.Name, Base: j.Package.Version, Findings: j.Findings, Adaptations: j.Adaptations,
	}
	if j.Findings.HasErrors() {
		return cell, nil
	}
	rendered, err := j.Package.Packaging.Render(j.Spec.Flavour, j.Package.Version)
	if err != nil {
		return cell, err
	}
	const controlFile = "debian/control"
	cell.Control, err = deb822.Parse(controlFile, rendered[controlFile].Content())
	return cell, err
}

// Siblings returns the package's other cells for the job's target. Those that are not being planned have only their
// name, directory, toolkit and version.
func (j *Job) Siblings(ctx context.Context) ([]*Job, error) {
	var siblings []*Job
	for _, variant := range j.work.Package.Packaging.Variants {
		at := slices.IndexFunc(j.work.Jobs, func(other *Job) bool {
			return other.Target == j.Target && other.Variant == variant.Name
		})
		switch {
		case variant.Name == j.Variant:
		case at >= 0:
			siblings = append(siblings, j.work.Jobs[at])
		default:
			sibling := j.work.newJob(j.Target, variant)
			if _, err := sibling.sketch(ctx); err != nil {
				return nil, err
			}
			siblings = append(siblings, sibling)
		}
	}
	return siblings, nil
}

// Companions returns, as they are predicted, the packages that come with the job's own: those of its siblings, and
// those that its options await.
func (j *Job) Companions(ctx context.Context) ([]deb822.Stanza, error) {
	siblings, err := j.Siblings(ctx)
	if err != nil {
		return nil, err
	}
	companions := slices.Clone(j.work.options.Awaits)
	for _, sibling := range siblings {
		cell, err := sibling.routeCell()
		if err != nil {
			return nil, err
		}
		companions = append(companions, cell.Predict(j.Target.Arch, nil)...)
	}
	return companions, nil
}
