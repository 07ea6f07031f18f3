package rebase

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/quilt/blame"
)

// Blame names the patches that a failed build of the tree at root points at. excerpt is the lines of its log that
// explain the failure. A patch is named if it wrote a line that the compiler objects to, or added a use of a name that
// the compiler or the linker misses, or else if it changes the file that fails.
func Blame(ctx context.Context, root string, excerpt []string) (finding.List, error) {
	s, err := openToRead(ctx, root)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	series, err := replay(s)
	if err != nil {
		return nil, err
	}
	var sure, unsure finding.List
	for _, line := range excerpt {
		if !isError().MatchString(line) {
			continue
		}
		name := func(patch, how string) finding.Finding {
			return finding.Errorf("patch-breaks-build", "this patch %s\n%s", how, line).At(s.PatchFile(patch), 0)
		}
		file, number := series.placeOf(line)
		if file != "" {
			lines, err := blame.Annotate(s, file, s.Top())
			if err != nil {
				return nil, err
			}
			if number <= len(lines.Lines) && lines.Lines[number-1].Patch != blame.Upstream {
				sure = append(sure, name(lines.Patches[lines.Lines[number-1].Patch], "wrote the line that fails"))
				continue
			}
			for _, patch := range lines.Patches {
				doubt := name(patch, "changes the file that fails, though not that line")
				doubt.Severity = finding.Warning
				unsure = append(unsure, doubt)
			}
		}
		if missed := missingName().FindStringSubmatch(line); missed != nil {
			for _, patch := range series.adding(missed[1]) {
				sure = append(sure, name(patch, "uses "+missed[1]+", which the build does not find"))
			}
		}
	}
	if sure == nil {
		sure = unsure
	}
	slices.SortStableFunc(sure, func(a, b finding.Finding) int { return strings.Compare(a.File, b.File) })
	return slices.CompactFunc(sure, func(a, b finding.Finding) bool { return a.File == b.File }), nil
}

var (
	isError = memo.Regexp(`(?i)\berror\b|undefined (?:reference|symbol)|\*\*\* .*Stop\.`)
	// place is FILE:LINE as gcc, clang, make and CMake write it, or FILE(LINE) as nvcc does.
	place       = memo.Regexp(`([^\s:("']+)[:(]([1-9]\d{0,8})[:) ]`)
	missingName = memo.Regexp("undefined (?:reference to|symbol:) [`'‘]?(\\w+)")
)

// placeOf returns the patched file and the line that a message names, or "". The compiler may have run in another
// directory, so it is enough that one path ends with the other.
func (o *oldSeries) placeOf(message string) (file string, line int) {
	parts := place().FindStringSubmatch(message)
	if parts == nil {
		return "", 0
	}
	named := path.Clean("/" + parts[1])
	for _, name := range slices.Sorted(maps.Keys(o.pristine)) {
		if strings.HasSuffix(named, "/"+name) && len(name) > len(file) || file == "" && strings.HasSuffix("/"+name, named) {
			file = name
		}
	}
	line, _ = strconv.Atoi(parts[2])
	return file, line
}

// adding lists the patches with an added line that has a word.
func (o *oldSeries) adding(word string) (names []string) {
	whole := regexp.MustCompile(`\n.*\b` + word + `\b`)
	for _, p := range o.patches {
		for mark, line := range p.lines() {
			if mark == '+' && whole.MatchString(line) {
				names = append(names, p.Name)
				break
			}
		}
	}
	return names
}
