package lint

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/quilt"
)

func (p *patch) report(findings ...finding.Finding) { p.findings = append(p.findings, findings...) }

// checkPatch makes the checks that need only the patch's own text. Of a file outside the series, only the header counts.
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
	unreadable, err := verdict(err)
	if p.report(unreadable...); parsed == nil || len(unreadable) > 0 && unreadable[0].Tag == finding.TagPatchTooLarge {
		return err
	}
	p.Patch, p.header = parsed, dep3.Parse(parsed.Header)
	for _, warning := range parsed.Warnings {
		if warning.Tag == finding.TagPatchEndsMidLine {
			warning.Severity = finding.Error
		}
		p.report(warning)
	}
	if l.format == quilt.SourceFormatQuilt {
		p.report(quilt.DpkgObjections(parsed)...)
	} else if only, found := p.header.Lookup(dep3.OnlyFor); found {
		p.report(finding.From(l.stack.RequireQuiltFormat(dep3.OnlyFor))[0].At(p.Name, only.Line))
	}
	l.checkFiles(p)
	p.report(p.header.Check(p.Name)...)
	if l.CheckHeader != nil {
		p.report(l.CheckHeader(p.Name, p.header)...)
	}
	return nil
}

func (l *linter) checkFiles(p *patch) {
	seen := map[string]bool{}
	for _, f := range p.Files {
		name := path.Clean(f.Target(p.entry.Strip))
		if strings.HasPrefix(name, "debian/") {
			p.report(finding.Errorf("patch-modifying-debian-files", "the patch changes %s", name).At(p.Name, f.Line).Remedyf("edit that file itself"))
		}
		if l.format != quilt.SourceFormatQuilt || len(f.Hunks) == 0 {
			continue
		}
		if seen[name] {
			p.report(finding.Errorf("patch-repeats-file", "dpkg-source refuses a patch that changes %s twice", name).At(p.Name, f.Line).Remedyf("refresh the patch"))
		}
		if seen[name] = true; strings.HasSuffix(f.OldName, ".dpkg-orig") {
			p.report(finding.Errorf("dpkg-refuses-name", "dpkg-source refuses a file name that ends in .dpkg-orig").At(p.Name, f.Line))
		}
	}
}

// checkApplying applies the series in memory to upstream's files, wherever the tree stands now.
func (l *linter) checkApplying(listed []*patch) error {
	s := l.stack
	if l.format != quilt.SourceFormatQuilt || len(listed) == 0 {
		return nil
	}
	if !s.HasUpstream() {
		l.report(finding.Infof("patches-not-tried", "this tree holds only debian/, so the patches were not applied").At(s.Series().File, 0))
		return nil
	}
	problems, applied, err := applyAll(s.At(0), listed)
	if err == nil && len(problems) > 0 && s.Top() == "" { // perhaps they are applied, and .pc is gone
		var series []*patches.Patch
		for _, p := range listed {
			if p.Patch == nil {
				break
			}
			series = append(series, p.Patch)
		}
		count, unapplied, countErr := quilt.CountApplied(s, series)
		if err = countErr; err == nil && count > 0 {
			if other, further, otherErr := applyAll(unapplied, listed); otherErr != nil || further >= applied {
				problems, applied, err = other, further, otherErr
			}
		}
	}
	for p, found := range problems {
		p.report(found...)
	}
	if left := len(listed) - applied - 1; left > 0 {
		l.report(finding.Infof("patches-not-tried", "%d after %s were not tried, since they may build on it", left, listed[applied].entry.Name).
			At(s.Series().File, listed[applied+1].entry.Line))
	}
	return err
}

// applyAll applies patches as dpkg-source does. Past one that only quilt can apply it goes on, and at any other it stops.
func applyAll(base patches.Tree, listed []*patch) (problems map[*patch]finding.List, applied int, err error) {
	tree := &patches.Overlay{Base: base}
	problems = map[*patch]finding.List{}
	for i, p := range listed {
		if p.Patch == nil {
			return problems, i, nil
		}
		result, found, err := p.apply(tree)
		if found != nil {
			problems[p] = found
		}
		if err != nil || result == nil {
			return problems, i, err
		}
		tree.Write(result.Changes...)
	}
	return problems, len(listed), nil
}

// apply returns a result if dpkg-source or quilt can apply the patch, and findings unless dpkg-source can.
func (p *patch) apply(tree patches.Tree) (*patches.Result, finding.List, error) {
	strict, err := patches.Apply(p.Patch, tree, quilt.DpkgOptions())
	if err != nil {
		found, err := verdict(err)
		return nil, found, err
	}
	if strict.OK() {
		return strict, p.checkLinks(tree), nil
	}
	loose, err := patches.Apply(p.Patch, tree, patches.Options{Strip: p.entry.Strip, Reverse: p.entry.Reverse, Fuzz: quilt.DefaultFuzz, RemoveEmpty: true})
	if err != nil || !loose.OK() {
		return nil, strict.Findings(), nil //nolint:nilerr // the strict attempt has the reasons
	}
	reason := "it needs the options in the series"
	if loose.Fuzzy() {
		reason = "it needs fuzz"
	}
	return loose, finding.List{finding.Errorf("dpkg-refuses-patch", "dpkg-source refuses the patch: %s", reason).At(p.Name, 0).
		Remedyf("gpudeb push %s, check the result, and then: gpudeb refresh -p ab", p.entry.Name)}, nil
}

// checkLinks finds the paths that pass through a symbolic link, which dpkg-source refuses even inside the tree.
func (p *patch) checkLinks(tree patches.Tree) (found finding.List) {
	for _, f := range slices.DeleteFunc(slices.Clone(p.Files), func(f *patches.File) bool { return len(f.Hunks) == 0 }) {
		for name := path.Clean(f.Target(1)); name != "." && name != "/"; name = path.Dir(name) {
			if blob, _ := tree.Read(name); blob != nil && blob.Mode&fs.ModeSymlink != 0 {
				found = append(found, finding.Errorf("dpkg-refuses-link", "dpkg-source refuses a change through the symbolic link %s", name).At(p.Name, f.Line))
			}
		}
	}
	return found
}
