package lint

import (
	"path"
	"slices"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

func (p *patch) report(findings ...finding.Finding) { p.findings = append(p.findings, findings...) }

// checkPatch makes the checks that need only the patch's text. Of a file outside the series, only the header counts.
func (l *linter) checkPatch(p *patch) error {
	if !l.stack.HasPatch(p.entry.Name) {
		return nil
	}
	parsed, err := l.stack.Patch(p.entry.Name)
	if p.entry.Line == 0 {
		if parsed != nil && len(parsed.Files) > 0 {
			p.report(dep3.Parse(parsed.Header).Check(parsed.Name)...)
		}
		return nil
	}
	unreadable, failure := finding.Split(err)
	p.report(unreadable...)
	if parsed == nil || finding.Is(err, finding.TagPatchTooLarge) {
		return failure
	}
	p.Patch, p.header = parsed, dep3.Parse(parsed.Header)
	l.checkForDpkg(p)
	for _, f := range p.Files {
		if name := path.Clean(f.Target(p.entry.Strip)); source.InDebian(name) {
			p.report(finding.Errorf("patch-modifying-debian-files", "the patch changes %s", name).At(p.Name, f.Line).
				Remedyf("edit that file itself"))
		}
	}
	p.report(p.header.Check(p.Name)...)
	_, err = control.OnlyFor(p.Name, p.header)
	p.report(finding.From(err)...)
	return nil
}

// checkForDpkg reports each of dpkg-source's objections as an error, in place of the parser's warning about that line.
func (l *linter) checkForDpkg(p *patch) {
	var objections finding.List
	if l.format == source.FormatQuilt {
		objections = source.Objections(p.Patch)
	} else if only, found := p.header.Lookup(dep3.OnlyFor); found {
		p.report(source.NeedsQuiltFormat(dep3.OnlyFor, l.format).At(p.Name, only.Line))
	}
	for _, warning := range p.Warnings {
		if !slices.ContainsFunc(objections, func(f finding.Finding) bool { return f.Line == warning.Line }) {
			p.report(warning)
		}
	}
	for _, objection := range objections {
		objection.Severity = finding.Error
		p.report(objection)
	}
}

// checkApplying applies the series in memory to upstream's files, wherever the tree stands now.
// It goes on past a patch that only quilt can apply, and stops at any other that fails.
func (l *linter) checkApplying(listed []*patch) error {
	if l.format != source.FormatQuilt || len(listed) == 0 {
		return nil
	}
	notTried := func(line int, format string, args ...any) {
		l.report(finding.Infof("patches-not-tried", format, args...).At(l.stack.Series().File, line))
	}
	if !source.HasUpstream(l.stack.Root()) {
		notTried(0, "this tree holds only debian/, so the patches were not applied")
		return nil
	}
	base, err := l.unpatched(listed)
	if err != nil {
		return err
	}
	tree := &patches.Overlay{Base: base}
	for i, p := range listed {
		applied, err := p.applyTo(tree)
		if applied {
			continue
		}
		if rest := listed[i+1:]; len(rest) > 0 {
			notTried(rest[0].entry.Line, "%d after %s were not tried, since they may build on it", len(rest), p.entry.Name)
		}
		return err
	}
	return nil
}

func (l *linter) unpatched(listed []*patch) (patches.Tree, error) {
	if l.stack.Top() != "" {
		return l.stack.At(0), nil
	}
	var series []*patches.Patch
	for _, p := range listed {
		if p.Patch == nil {
			break
		}
		series = append(series, p.Patch)
	}
	return source.Unpatched(l.stack, series)
}

// applyTo applies the patch if dpkg-source or quilt can, and reports findings unless dpkg-source can.
func (p *patch) applyTo(tree *patches.Overlay) (applied bool, err error) {
	if p.Patch == nil {
		return false, nil
	}
	changes, err := source.Apply(p.Patch, tree)
	problems, failure := finding.Split(err)
	if problems == nil {
		tree.Write(changes...)
		return failure == nil, failure
	}
	asQuilt := patches.Options{Strip: p.entry.Strip, Reverse: p.entry.Reverse, Fuzz: quilt.DefaultFuzz, RemoveEmpty: true}
	loose, err := patches.Apply(p.Patch, tree, asQuilt)
	applied = err == nil && loose.OK()
	switch {
	case applied && loose.Fuzzy():
		p.reportNeeds("fuzz")
	case applied && (p.entry.Strip != 1 || p.entry.Reverse):
		p.reportNeeds("the options in the series")
	default:
		p.report(problems...)
	}
	if applied {
		tree.Write(loose.Changes...)
	}
	return applied, nil
}

func (p *patch) reportNeeds(what string) {
	p.report(finding.Errorf("dpkg-refuses-patch", "dpkg-source refuses the patch: it needs %s", what).At(p.Name, 0).
		Remedyf("gpudeb push %s, check the result, and then: gpudeb refresh -p ab", p.entry.Name))
}
