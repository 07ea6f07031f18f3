package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/suggest"
)

// AllMajor stands for a target for each generation of GPU that a release supports.
const AllMajor = "all-major"

// target is a parsed name such as sm_90a, gfx90a:xnack- or gfx10-3-generic.
type target struct {
	toolkit  Toolkit  // empty if the name is not a target's
	chip     string   // the name without its features
	number   int      // 90 for sm_90a; 0x90a for gfx90a
	suffix   string   // NVIDIA's "a" for one GPU only, or "f" for one family
	features []string // AMD's, such as xnack-
}

// targetRules is a toolkit's targets, and which of them a GPU runs.
type targetRules struct {
	rows         []targetRow
	parse        func(name string) (t target, valid bool)
	isMajor      func(name string, oldest bool) bool // whether all-major includes it
	excludes     func(a, b target) bool              // whether the compiler refuses the two together
	runsCode     func(gpu, built target) bool
	runsPortable func(gpu target, built string) bool
}

func parseTarget(name string) target {
	for _, d := range descriptors {
		if d.targets.parse == nil {
			continue
		}
		if t, valid := d.targets.parse(name); valid {
			t.toolkit = d.Toolkit
			return t
		}
	}
	return target{}
}

func hasWord(words, word string) bool { return slices.Contains(strings.Fields(words), word) }

// ToolkitOf returns CUDA for a name like sm_90, HIP for one like gfx90a, and "" for any other.
func ToolkitOf(name string) Toolkit { return parseTarget(name).toolkit }

// SortTargets returns the names without repeats: NVIDIA's before AMD's, each from old to new.
func SortTargets(names []string) []string {
	sorted := append([]string{}, names...)
	slices.SortFunc(sorted, func(a, b string) int {
		x, y := parseTarget(a), parseTarget(b)
		return cmp.Or(cmp.Compare(x.toolkit, y.toolkit), cmp.Compare(x.number, y.number), cmp.Compare(a, b))
	})
	return slices.Compact(sorted)
}

func targetRows(toolkit Toolkit) []targetRow { return toolkit.Descriptor().targets.rows }

func (row targetRow) in(release Release) bool {
	return !release.Before(row.first) && (row.last.IsZero() || !row.last.Before(release))
}

func rowOf(t target) (targetRow, bool) {
	for _, row := range targetRows(t.toolkit) {
		if hasWord(row.names, t.chip) {
			return row, true
		}
	}
	return targetRow{}, false
}

// Targets lists what a toolkit's release compiles for. The zero Release gives the targets of all releases,
// and an unknown one gives none.
func Targets(toolkit Toolkit, release Release) []string {
	var names []string
	for _, row := range targetRows(toolkit) {
		if release.IsZero() || (Known(toolkit, release) && row.in(release)) {
			names = append(names, strings.Fields(row.names)...)
		}
	}
	return SortTargets(names)
}

// majorTargets expands all-major.
func majorTargets(toolkit Toolkit, release Release) []string {
	all, isMajor := Targets(toolkit, release), toolkit.Descriptor().targets.isMajor
	return lists.Filter(all, func(name string) bool { return isMajor(name, name == all[0]) })
}

// CheckTargetName refuses a word that cannot be a target in any release, and suggests the nearest that can.
// A well-formed name passes even if it is newer than the table of facts.
func CheckTargetName(name string) finding.List {
	if name == AllMajor || ToolkitOf(name) != "" {
		return nil
	}
	problem := finding.Errorf("unknown-target", "%q is not a GPU target", name)
	return finding.List{problem.Remedyf("%s", targetHint(name))}
}

func targetHint(name string) string {
	valid := []string{AllMajor}
	for _, d := range Vendors() {
		valid = append(valid, Targets(d.Toolkit, Release{})...)
	}
	nearest := "sm_" + strings.ReplaceAll(strings.TrimPrefix(name, "compute_"), ".", "")
	if !slices.Contains(valid, nearest) {
		nearest = suggest.Nearest(name, valid)
	}
	if nearest == "" {
		return "write names such as sm_80 or gfx90a, or all-major"
	}
	return "did you mean " + nearest + "?"
}

// ResolveTargets expands all-major, sorts the names, and checks each against a toolkit's release.
// For HIP on NVIDIA, pass CUDA and its release.
func ResolveTargets(toolkit Toolkit, release Release, names []string) ([]string, finding.List) {
	if len(names) > 0 && targetRows(toolkit) == nil {
		return []string{}, finding.List{finding.Errorf("targets-without-compiler", "targets need a compiler for GPU code").
			Remedyf("add cuda, hip or hip-nvidia to Toolkit, or remove Targets")}
	}
	var resolved []string
	var findings finding.List
	for _, name := range names {
		switch {
		case name != AllMajor:
			resolved = append(resolved, name)
			findings = append(findings, CheckTarget(toolkit, release, name)...)
		case Known(toolkit, release):
			resolved = append(resolved, majorTargets(toolkit, release)...)
		default:
			findings = append(findings, finding.Errorf(finding.TagUnknownToolkitRelease,
				"this gpudeb does not know what all-major means for %s %s", toolkit.Title(), release).
				Remedyf("list the targets by name"))
		}
	}
	resolved = SortTargets(resolved)
	return resolved, append(findings, checkTogether(toolkit, resolved)...)
}

// checkTogether refuses the first two targets that the compiler does not take in one run.
func checkTogether(toolkit Toolkit, sorted []string) finding.List {
	for i, name := range sorted {
		a := parseTarget(name)
		for _, other := range sorted[i+1:] {
			b := parseTarget(other)
			if b.number != a.number {
				break
			}
			if a.toolkit == toolkit && b.toolkit == toolkit && toolkit.Descriptor().targets.excludes(a, b) {
				return finding.List{finding.Errorf("targets-exclude-each-other",
					"%s does not compile for %s beside %s", toolkit.Title(), name, other).Remedyf("remove one of them")}
			}
		}
	}
	return nil
}

// CheckTarget refuses a target that a toolkit's release cannot compile for, and names the releases that can.
// A release that is newer than the table of facts may have any new target, but has not got back one that was dropped.
func CheckTarget(toolkit Toolkit, release Release, name string) finding.List {
	t := parseTarget(name)
	row, listed := rowOf(t)
	title := toolkit.Title()
	var problem finding.Finding
	switch {
	case t.toolkit == "":
		return CheckTargetName(name)
	case t.toolkit != toolkit:
		problem = finding.Errorf("target-of-other-toolkit",
			"%s is a target of %s, not of %s", name, t.toolkit.Title(), title).
			Remedyf("give it a variant of its own, with Toolkit: %s", t.toolkit)
	case listed && t.lackedFeature() != "":
		problem = finding.Errorf("unknown-target", "%s has no feature %s", t.chip, t.lackedFeature()).
			Remedyf("write %s alone", t.chip)
	case listed && row.in(release), !listed && !Known(toolkit, release), LastKnown(toolkit, release).IsZero():
		return nil
	case !listed:
		problem = finding.Errorf("unknown-target",
			"%s %s has no target %s, nor has any release known to this gpudeb", title, release, name).
			Remedyf("%s", targetHint(name))
	case row.first.Before(release):
		problem = finding.Errorf(finding.TagTargetDropped,
			"%s %s no longer compiles for %s: the last release that does is %s", title, release, name, row.last).
			Remedyf("remove %s, or build with %s %s or earlier", name, title, row.last)
	case !row.absent.IsZero() && row.absent.Before(release):
		problem = finding.Warnf("target-unconfirmed",
			"%s %s may not compile for %s: %s lacks it and %s has it", title, release, name, row.absent, row.first)
	default:
		problem = finding.Errorf(finding.TagTargetTooNew,
			"%s %s cannot compile for %s: the first release that can is %s", title, release, name, row.first).
			Remedyf("remove %s, or build with %s %s or later", name, title, row.first)
	}
	return finding.List{problem}
}

// ParseGPU reads the name of a GPU: sm_90, its compute capability 9.0, or gfx90a with or without features.
func ParseGPU(word string) (string, error) {
	name := strings.ToLower(word)
	if major, minor, dotted := strings.Cut(name, "."); dotted && len(minor) == 1 {
		name = "sm_" + major + minor
	}
	if Chip(name) == "" {
		return "", fmt.Errorf("%q is not a GPU; write a name such as sm_90 or gfx90a", word)
	}
	return name, nil
}
