package devicecode

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// unit is what must run as a whole: a program or a library, or the loose files in one directory of a package,
// among which their program chooses.
type unit struct {
	name  string
	key   string   // stays the same when versions change
	steps []string // its path from the last element to the first, and then its package's name
	files []File
}

// units returns the units that hold code of a toolkit.
func (r Report) units(toolkit gpu.Toolkit) []unit {
	var units []unit
	index := map[string]int{}
	for _, file := range r.Files {
		if !slices.Contains(file.Toolkits(), toolkit) {
			continue
		}
		place := file
		if file.Loose && !file.named {
			place.Path = path.Dir(file.Path)
		}
		at, known := index[place.Name()]
		if !known {
			at, index[place.Name()] = len(units), len(units)
			pkg, _, _ := strings.Cut(path.Base(file.Package), "_")
			steps := append([]string{pkg}, strings.Split(place.Path, "/")...)
			slices.Reverse(steps)
			units = append(units, unit{name: file.Name(), key: withoutVersions(steps[0]), steps: steps})
		} else {
			units[at].name = place.Name()
		}
		units[at].files = append(units[at].files, file)
	}
	return units
}

func withoutVersions(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return unicode.IsDigit(r) || r == '.' }), "")
}

func (u unit) fit(name string) (best gpu.Fit, partly bool) {
	for _, file := range u.files {
		if fit, some := file.Fit(name); fit > best || best == gpu.NoFit && some {
			best, partly = fit, some
		}
	}
	return best, partly
}

func (u unit) holds() string {
	var code, ptx []string
	for _, file := range u.files {
		code, ptx = append(code, file.Code...), append(ptx, file.PTX...)
	}
	return "machine code for " + cmp.Or(strings.Join(gpu.SortTargets(code), " "), "nothing") +
		" and PTX for " + cmp.Or(strings.Join(gpu.SortTargets(ptx), " "), "nothing")
}

// Check says what stops a GPU, such as sm_90 or gfx90a, from running everything of its vendor in the report.
// Having nothing of that vendor is an error too.
func (r Report) Check(name string) finding.List {
	toolkit := gpu.ToolkitOf(name)
	units := r.units(toolkit)
	if len(units) == 0 {
		return finding.List{finding.Errorf("no-code-for-gpu",
			"there is no %s device code, so nothing runs on %s", toolkit.Title(), name)}
	}
	var findings finding.List
	for _, u := range units {
		switch fit, partly := u.fit(name); {
		case fit == gpu.NoFit && partly:
			findings = append(findings, finding.Errorf("partial-code-for-gpu", "some of its kernels have no code for %s", name).
				At(u.name, 0).Remedyf("compile every source file, and every static library that is linked in, for %s", name))
		case fit == gpu.NoFit:
			findings = append(findings, finding.Errorf("no-code-for-gpu", "does not run on %s: it has %s", name, u.holds()).
				At(u.name, 0).Remedyf("add %s to Targets in debian/variants, and build again", name))
		case partly:
			findings = append(findings, finding.Warnf("partial-code-for-gpu",
				"it has separate kernels for each GPU, and is trusted to choose those for %s", name).At(u.name, 0))
		}
	}
	return findings
}

// Fit is the worst way in which a GPU runs any of its vendor's code in the report.
func (r Report) Fit(name string) gpu.Fit { return worstFit(r.units(gpu.ToolkitOf(name)), name) }

func worstFit(units []unit, name string) gpu.Fit {
	if len(units) == 0 {
		return gpu.NoFit
	}
	worst := gpu.Native
	for _, u := range units {
		fit, _ := u.fit(name)
		worst = min(worst, fit)
	}
	return worst
}

// Lost compares two builds. A GPU that no longer runs something is an error, and one that now needs PTX a warning.
// Files are paired by name, versions aside, and then by their directories. One that is gone is compared with the new
// files that have no partner, or failing those with the whole new build.
func Lost(before, after Report) finding.List {
	var findings finding.List
	for _, vendor := range gpu.Vendors() {
		old, current := before.units(vendor.Toolkit), after.units(vendor.Toolkit)
		for _, u := range old {
			findings = append(findings, u.lostIn(u.successors(old, current))...)
		}
	}
	return findings
}

func (u unit) successors(old, current []unit) []unit {
	var nearest []unit
	best := 1
	for _, c := range current {
		switch likeness := u.likeness(c); {
		case likeness > best:
			nearest, best = []unit{c}, likeness
		case likeness == best:
			nearest = append(nearest, c)
		}
	}
	if len(nearest) > 0 {
		return nearest
	}
	unpaired := lists.Without(current, func(c unit) bool {
		return slices.ContainsFunc(old, func(o unit) bool { return o.key == c.key })
	})
	if len(unpaired) > 0 {
		return unpaired
	}
	return current
}

// likeness grows with the elements that two paths share at their ends. Those that differ by a version count half.
func (u unit) likeness(other unit) (likeness int) {
	for i := range min(len(u.steps), len(other.steps)) {
		switch a, b := u.steps[i], other.steps[i]; {
		case a == b:
			likeness += 2
		case withoutVersions(a) == withoutVersions(b):
			likeness++
		default:
			return likeness
		}
	}
	return likeness
}

func (u unit) lostIn(successors []unit) finding.List {
	var lost, slower []string
	for _, chip := range gpu.SortTargets(lists.Gather(u.files, File.GPUs)) {
		for _, name := range append([]string{chip}, gpu.Modes(chip)...) {
			was, _ := u.fit(name)
			switch now := worstFit(successors, name); {
			case now >= was, slices.Contains(lost, chip), slices.Contains(slower, chip):
			case now == gpu.NoFit:
				lost = append(lost, name)
			default:
				slower = append(slower, name)
			}
		}
	}
	place := u.name
	if len(successors) == 1 {
		place = successors[0].name
	}
	var findings finding.List
	if len(lost) > 0 {
		findings = append(findings, finding.Errorf("gpus-lost",
			"no longer runs on %s", strings.Join(lost, " ")).At(place, 0))
	}
	if len(slower) > 0 {
		findings = append(findings, finding.Warnf("gpus-left-to-ptx",
			"now runs only through PTX on %s", strings.Join(slower, " ")).At(place, 0))
	}
	return findings
}
