package control

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
)

// includeLine finds gpu.mk beside the rules, since make may have been started in another directory.
const includeLine = "include $(firstword $(wildcard $(dir $(lastword $(MAKEFILE_LIST)))gpu.mk " + settingsFile + "))\n"

// checkRules refuses a renamed package's old name in debian/rules, where it would leave the new package empty.
func (p *Packaging) checkRules() error {
	rules := plaintext.Clean(p.files.text(rulesFile))
	var problems finding.List
	holders := sync.OnceValue(func() map[string]bool { return packageVariables(rules) })
	for _, b := range p.binaries {
		at := slices.IndexFunc(p.Variants, func(v *Variant) bool { return v.renames[b.name].Text != "" })
		if at < 0 {
			continue
		}
		v, variable := p.Variants[at], gpu.PackageVariable(b.name)
		oldName := func(how string, line int) finding.Finding {
			return finding.Errorf("old-name-in-rules", "%s the package %s, which the variant %s calls %s",
				how, b.name, v.Name, v.renames[b.name].Text).At(rulesFile, line)
		}
		for _, line := range linesNaming(rules, b.name, holders(), b.name != p.Source && isOnlyPackageName(b.name)) {
			problems = append(problems, oldName("this names", line).
				Remedyf("write $(%s), and for builds without gpudeb set %[1]s ?= %s", variable, b.name))
		}
		if line := impliedByPybuild(rules, b.name); line > 0 {
			problems = append(problems, oldName("PYBUILD_NAME installs into", line).
				Remedyf("add: export PYBUILD_DESTDIR_python3 = debian/$(or $(%s),%s)", variable, b.name))
		}
	}
	return problems.Err()
}

// isOnlyPackageName reports whether a name is made so that no program or directory is likely to share it.
func isOnlyPackageName(name string) bool {
	return strings.HasPrefix(name, "lib") && strings.ContainsAny(name, "-0123456789") ||
		strings.HasPrefix(name, "python3-")
}

// linesNaming finds where a word is used as a package's name: as its directory, as an argument to debhelper, or as
// the value of a variable that is so used. The same word is often a program's or a directory's name too, and then
// harmless. With anyUse, every whole word outside a path counts.
func linesNaming(rules, name string, holders map[string]bool, anyUse bool) []int {
	if !strings.Contains(rules, name) {
		return nil
	}
	direct := packageUse(regexp.QuoteMeta(name))
	word := regexp.MustCompile(`(?:^|[^\w+./-])` + regexp.QuoteMeta(name) + `(?:[^\w+./*-]|$)`)
	assigned := regexp.MustCompile(`^(?:export\s+)?([\w.-]+)\s*[:+?]*=(?:.*\s)?\s*` +
		regexp.QuoteMeta(name) + `(?:\s|$)`)
	var lines []int
	for i, line := range strings.Split(rules, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if !strings.Contains(line, name) || isDefault(line, name, gpu.PackageVariable(name)) {
			continue
		}
		match := assigned.FindStringSubmatch(line)
		if direct.MatchString(line) || anyUse && word.MatchString(line) || match != nil && holders[match[1]] {
			lines = append(lines, i+1)
		}
	}
	return lines
}

// packageVariables finds the variables that the rules use as a package's name.
func packageVariables(rules string) map[string]bool {
	const mark = "\x00"
	reference, use, holders := regexp.MustCompile(`\$[({]([\w.-]+)[)}]`), packageUse(mark), map[string]bool{}
	for line := range strings.Lines(rules) {
		for _, match := range reference.FindAllStringSubmatch(line, limits.Choices) {
			// An option may begin a continuation line.
			holders[match[1]] = holders[match[1]] || use.MatchString("\n"+strings.ReplaceAll(line, match[0], mark))
		}
	}
	return holders
}

// packageUse matches the ways in which debian/rules hands a package's name to a tool.
func packageUse(name string) *regexp.Regexp {
	const before, after = `(?:^|[^\w+./-])`, `(?:[^\w+.-]|$)`
	return regexp.MustCompile(`(?m)(?:^|[^\w-]|-[A-Za-z])debian/` + name +
		`(?:` + after + `|\.(?:substvars|install|links|dirs|post|pre))` +
		`|\s(?:-[pN]\s*|--(?:no-|main)?package[= ])["']?` + name + after +
		`|(?:dh_makeshlibs|dh_shlibdeps).*(?:[\s'"]|-[VL])` + name + after +
		`|dh_listpackages.*` + before + name + after + `|` + before + name + after + `.*dh_listpackages`)
}

// isDefault reports whether the line only gives the package's variable a value for builds without gpu.mk.
func isDefault(line, name, variable string) bool {
	packed := strings.Join(strings.Fields(line), "")
	packed = strings.NewReplacer(variable+"?="+name, "", "$(or$("+variable+"),"+name+")", "").Replace(packed)
	return !strings.Contains(packed, name)
}

// impliedByPybuild returns the line whose PYBUILD_NAME makes pybuild install into the named package, or 0.
func impliedByPybuild(rules, name string) int {
	module, isPython := strings.CutPrefix(name, "python3-")
	if !isPython || strings.Contains(rules, "PYBUILD_DESTDIR") {
		return 0
	}
	setting := regexp.MustCompile(`^(?:export\s+)?PYBUILD_NAME\s*[:?]*=\s*` +
		strings.ReplaceAll(regexp.QuoteMeta(module), "-", "[-_]") + `\s*$`)
	return slices.IndexFunc(strings.Split(rules, "\n"), setting.MatchString) + 1
}

// includeSettings puts the include of gpu.mk after the first line of debian/rules.
func includeSettings(files Files) error {
	data, err := files.Content(rulesFile)
	if err != nil {
		return err
	}
	rules := string(data)
	if plaintext.Newline(rules) != "\n" || strings.HasPrefix(rules, plaintext.BOM) { // the kernel could not run it so
		rules = plaintext.Clean(rules)
	}
	first, rest, _ := strings.Cut(rules, "\n")
	if !strings.HasPrefix(first, "#!") || !strings.Contains(first, "make") {
		return finding.Errorf("rules-not-make", "the first line must be #!/usr/bin/make -f").At(rulesFile, 1)
	}
	rest = strings.TrimPrefix(strings.TrimPrefix(rest, includeLine), "include "+settingsFile+"\n")
	files[rulesFile] = &patches.Blob{Data: []byte(first + "\n" + includeLine + rest), Mode: 0o755}
	return nil
}
