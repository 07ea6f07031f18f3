package setup

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/getopt"
	"github.com/gpudeb/gpudeb/internal/memo"
)

// maxExpansion bounds a line of a spec file once its macros are expanded.
const maxExpansion = 4096

var (
	macroUse     = memo.Regexp(`%\{\??\w+\}|%\w+`)
	tagLine      = memo.Regexp(`(?i)^(name|version|source|patch)(\d*)\s*:\s*(\S+)`)
	patchCommand = memo.Regexp(`^%patch(\d*)$`)
	laterSection = memo.Regexp(`^%(build|install|conf|check|files|changelog|generate_buildrequires)\b`)
)

// spec reads the declarative part of an RPM spec file. It runs none of it, and refuses a %prep that needs running.
type spec struct {
	Recipe
	macros           map[string]string
	sources, patches map[int]string
	patchOrder       []int
	inPrep           bool
	conditionals     int
}

func readSpec(file, text string) (*Recipe, error) {
	s := spec{macros: map[string]string{}, sources: map[int]string{}, patches: map[int]string{}}
	for i, line := range strings.Split(text, "\n") {
		if s.inPrep && laterSection().MatchString(line) {
			break
		}
		if err := s.readLine(strings.TrimSpace(line)); err != nil {
			return nil, finding.Errorf("setup-spec", "%v", err).At(file, i+1).
				Remedyf("gpudeb runs no code of a spec file: run rpmbuild -bp, " +
					"or write a series with # Source: and # Patchdir: comments")
		}
	}
	if s.PatchDir == "" {
		return nil, finding.Errorf("setup-spec", "has no %%setup or %%autosetup in a %%prep section").At(file, 0)
	}
	return &s.Recipe, nil
}

func (s *spec) readLine(line string) error {
	words := strings.Fields(line)
	switch {
	case line == "" || line[0] == '#':
	case strings.HasPrefix(line, "%if"):
		s.conditionals++
	case words[0] == "%endif":
		s.conditionals--
	case (words[0] == "%define" || words[0] == "%global") && len(words) > 2:
		s.macros[words[1]] = s.expand(words[2])
		if s.conditionals > 0 {
			s.macros[words[1]] = "%" // unknown, so that what uses it is refused
		}
	case words[0] == "%prep":
		s.inPrep = true
	case s.inPrep && s.conditionals > 0:
		return fmt.Errorf("cannot tell whether this runs: %s", line)
	case s.inPrep:
		return s.readPrep(strings.Fields(s.expand(line)))
	default:
		s.readTag(line)
	}
	return nil
}

func (s *spec) readTag(line string) {
	tag := tagLine().FindStringSubmatch(line)
	if tag == nil {
		return
	}
	name, value := strings.ToLower(tag[1]), path.Base(s.expand(tag[3]))
	if s.conditionals > 0 {
		value += " under %if"
	}
	number, err := strconv.Atoi(tag[2])
	switch {
	case name == "source" && (err == nil || len(s.sources) == 0):
		s.sources[number] = value
	case name == "patch":
		if err != nil && len(s.patchOrder) > 0 {
			number = s.patchOrder[len(s.patchOrder)-1] + 1
		}
		s.patches[number], s.patchOrder = value, append(s.patchOrder, number)
	default:
		s.macros[name] = cmp.Or(s.macros[name], value)
	}
}

func (s *spec) expand(text string) string {
	text = macroUse().ReplaceAllStringFunc(text[:min(len(text), maxExpansion)], func(use string) string {
		if value, known := s.macros[strings.Trim(use, "%{?}")]; known || strings.HasPrefix(use, "%{?") {
			return value
		}
		return use
	})
	return text[:min(len(text), maxExpansion)]
}

func (s *spec) readPrep(words []string) error {
	if len(words) == 0 {
		return nil
	}
	// Options that are not listed take no value, and change nothing that matters here.
	options, _ := getopt.Parse(words[1:], strings.Fields("a: b: c d: F: M: m: N n: P: p: R S: T z:")...)
	switch numbered := patchCommand().FindStringSubmatch(words[0]); {
	case words[0] == "%setup" || words[0] == "%autosetup":
		if err := s.setUp(options); err != nil || words[0] == "%setup" || options.Has("N") {
			return err
		}
		return s.addPatches(s.patchOrder, options)
	case words[0] == "%autopatch" && options.Operands == nil && !options.Has("m", "M"):
		return s.addPatches(s.patchOrder, options)
	case numbered != nil:
		var numbers []int
		for _, text := range slices.Concat(strings.Fields(numbered[1]), options.Values("P"), options.Operands) {
			number, _ := strconv.Atoi(text)
			numbers = append(numbers, number)
		}
		if numbers == nil {
			numbers = []int{0}
		}
		return s.addPatches(numbers, options)
	}
	return fmt.Errorf("cannot follow this: %s", strings.Join(words, " "))
}

func (s *spec) setUp(options getopt.Line) error {
	s.PatchDir = cmp.Or(options.Value("n"), s.macros["name"]+"-"+s.macros["version"])
	outer, main := ".", []string{"0"}
	if options.Has("c") {
		outer = s.PatchDir
	}
	if options.Has("T") {
		main = nil
	}
	for i, text := range slices.Concat(main, options.Values("b"), options.Values("a")) {
		number, _ := strconv.Atoi(text)
		archive := Archive{s.sources[number], outer}
		if i >= len(main)+len(options.Values("b")) {
			archive.Dir = s.PatchDir
		}
		if archive.Name == "" || strings.Contains(archive.Name+s.PatchDir, "%") {
			return fmt.Errorf("cannot work out source %d (%q) in %s", number, archive.Name, s.PatchDir)
		}
		s.Archives = append(s.Archives, archive)
	}
	return nil
}

func (s *spec) addPatches(numbers []int, options getopt.Line) error {
	for _, number := range numbers {
		line := s.patches[number]
		strip := cmp.Or(options.Value("p"), "0")
		if line == "" || strings.Contains(line+strip, "%") || options.Has("d") {
			return fmt.Errorf("cannot work out patch %d (%q)", number, line)
		}
		if strip != "1" {
			line += " -p" + strip
		}
		if options.Has("R") {
			line += " -R"
		}
		s.Series += line + "\n"
	}
	return nil
}
