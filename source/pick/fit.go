package pick

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/carry"
	"github.com/gpudeb/gpudeb/patches/repair"
	"github.com/gpudeb/gpudeb/source/ingest"
)

// fit is a change as this tree can take it.
type fit struct {
	*repair.Result
	changes   []patches.Change
	adapted   string
	merged    bool // changes is not what the diff says
	conflicts int
}

func (f *fit) options() patches.Options { return patches.Options{Strip: f.Strip} }

// guess says, for the header, what the repair could not prove, or returns "".
func (f *fit) guess() string {
	if f.Certainty != repair.Consistent || len(f.Damage) == 0 {
		return ""
	}
	return repair.Describe(f.Damage) + ";\nwhite space in the added lines is a guess, and may differ from the original."
}

// fit repairs a change and applies it in memory or, if it does not apply as it is, merges it.
func (p *picker) fit(change *ingest.Change) (*fit, error) {
	f, err := p.restore(change, change.Exact || p.AsIs)
	if err != nil {
		return nil, err
	}
	applied, err := patches.Apply(f.Patch, p.stack, f.options())
	if err != nil {
		return nil, err
	}
	if applied.OK() {
		if !p.Force && carry.Repeats(f.Patch, f.options(), applied, p.stack) {
			return nil, finding.Errorf(repair.TagPresent, "the tree already has the lines that this adds").
				At(f.Patch.Name, 0).Remedyf("to add them again, add --force")
		}
		f.changes = applied.Changes
		return f, nil
	}
	if other := p.withTreeEndings(change); other != nil {
		return other, nil
	}
	return f, p.merge(change, f, applied)
}

func (p *picker) restore(change *ingest.Change, exact bool) (*fit, error) {
	strip := *cmp.Or(p.Strip, new(repair.GuessStrip))
	asked := *change
	asked.Exact = exact
	restored, err := asked.Restore(p.stack, strip)
	if found := finding.From(err); len(found) == 1 && found[0].Tag != repair.TagPresent && !exact {
		remedy := found[0].Remedy + "\nif it is as its author wrote it, add --as-is"
		return nil, found[0].Remedyf("%s", strings.TrimSpace(remedy))
	} else if err != nil {
		return nil, err
	}
	f := &fit{Result: restored}
	return f, p.selectFiles(f)
}

// selectFiles drops the excluded files, and refuses parts that would be passed over or that no patch may hold.
func (p *picker) selectFiles(f *fit) error {
	selected := *f.Patch
	selected.Files = nil
	var leftOut []string
	for _, file := range f.Patch.Files {
		switch name := file.Target(f.Strip); {
		case p.excludes(name):
			leftOut = append(leftOut, name)
		case strings.HasPrefix(path.Clean(name), "debian/"):
			return finding.Errorf("patch-modifying-debian-files", "a patch must not change %s", name).At(selected.Name, 0).
				Remedyf("to pick the rest, add --exclude debian")
		case file.Binary || isBinaryStub(file):
			return finding.Errorf(finding.TagBinaryFile, "a patch cannot hold the binary file %s", name).At(selected.Name, 0).
				Remedyf("add --exclude %s, and if the file is needed list it in debian/source/include-binaries", name)
		default:
			selected.Files = append(selected.Files, file)
		}
	}
	for _, w := range selected.Warnings {
		if w.Tag != finding.TagBinaryChangeMissing || len(p.Exclude) == 0 {
			w.Severity = finding.Error
			return w
		}
	}
	if len(selected.Files) == 0 {
		return finding.Errorf("no-patch", "no file is left to change").At(selected.Name, 0)
	}
	f.Patch = &selected
	if leftOut != nil {
		f.adapted = "left out " + strings.Join(leftOut, ", ")
	}
	return nil
}

// isBinaryStub recognises git's head for a change whose content it does not show.
func isBinaryStub(f *patches.File) bool {
	return len(f.Hunks) == 0 && f.OldHash != f.NewHash && !f.Creates && !f.Deletes
}

func (p *picker) excludes(name string) bool {
	return slices.ContainsFunc(p.Exclude, func(pattern string) bool {
		pattern = path.Clean(pattern)
		for part := path.Clean(name); part != "." && part != "/"; part = path.Dir(part) {
			whole, _ := path.Match(pattern, part)
			if base, _ := path.Match(pattern, path.Base(part)); whole || base {
				return true
			}
		}
		return false
	})
}

// withTreeEndings fits a commit to a tree that differs only in its line endings, as a release made on Windows does.
func (p *picker) withTreeEndings(change *ingest.Change) *fit {
	if !change.Exact || p.AsIs {
		return nil
	}
	f, err := p.restore(change, false)
	if err != nil || !slices.Equal(f.Damage, []repair.Damage{repair.LineEndings}) {
		return nil
	}
	applied, err := patches.Apply(f.Patch, p.stack, f.options())
	if err != nil || !applied.OK() {
		return nil
	}
	f.changes, f.adapted, f.Certainty, f.Damage = applied.Changes, "given the tree's line endings", repair.Intact, nil
	return f
}

func (p *picker) merge(change *ingest.Change, f *fit, failed *patches.Result) error {
	result, err := p.carry(change, f)
	if err != nil {
		return err
	}
	name := f.Patch.Name
	switch {
	case result.State == carry.Present:
		return finding.Errorf(repair.TagPresent, "the tree already has this change").At(name, 0)
	case result.State == carry.Likely && !p.Force:
		const shown = 10
		missing := strings.Join(result.Missing[:min(len(result.Missing), shown)], "\n")
		return finding.Errorf("patch-likely-present", "%s; it lacks:\n%s", result.Reason, missing).
			At(name, 0).Remedyf("to merge the rest, add --force")
	case result.Markers > 0 && p.KeepConflicts:
		f.Warnings = append(f.Warnings, finding.Warnf("conflict", "%s", result.Reason).At(name, 0))
	case result.State == carry.Conflict || result.Markers > 0:
		remedy := "to pick it without a file, add --exclude FILE"
		if result.Markers > 0 {
			remedy = "to resolve it by hand, pick it alone with --keep-conflicts"
		}
		refusal := finding.Errorf("conflict", "cannot be merged: %s", result.Reason).At(name, 0)
		return append(failed.Findings(), refusal.Remedyf("%s", remedy))
	}
	f.changes, f.merged, f.conflicts = result.Changes, true, result.Markers
	f.adapted = strings.TrimSuffix(cmp.Or(result.Reason, "merged with the tree's own changes")+"; "+f.adapted, "; ")
	return nil
}

// carry merges three ways with the commit's parent if that is at hand, and else with what the hunks show of it.
func (p *picker) carry(change *ingest.Change, f *fit) (*carry.Result, error) {
	labels := carry.Options{Ours: "the tree", Theirs: "the fix"}
	if change.Parent != nil && f.Strip == 1 {
		if original, err := patches.Apply(f.Patch, change.Parent, f.options()); err == nil && original.OK() {
			return carry.Onto(original.Changes, p.stack, labels)
		}
	}
	return carry.WithoutBase(f.Patch, f.options(), p.stack, labels)
}
