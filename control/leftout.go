package control

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// leftOutInRules warns of the commands in debian/rules that work on a package in a variant that lacks it.
// They stop neither the other variants nor the writing of a source package.
func (p *Packaging) leftOutInRules() finding.List {
	var findings finding.List
	rules := plaintext.Clean(p.files.text(rulesFile))
	commands := unguardedCommands(rules)
	for _, b := range p.binaries {
		lacking := lists.Without(p.Variants, func(v *Variant) bool { return v.ships[b.name] != "" })
		variable := gpu.PackageVariable(b.name)
		mentioned := strings.Contains(rules, b.name) || strings.Contains(rules, variable)
		if len(lacking) == 0 || !mentioned {
			continue
		}
		name := `(?:` + regexp.QuoteMeta(b.name) + `|\$[({]` + variable + `[)}])`
		asOption := regexp.MustCompile(`\bdh_\w+.*\s(?:-p\s*|--package[= ])["']?` + name + `(?:[^\w+.-]|$)`)
		asPath := regexp.MustCompile(`debian/` + name + `/`)
		spelled := b.name
		if !slices.Equal(p.family(b.name), []string{b.name}) {
			spelled = "$(" + variable + ")"
		}
		for _, command := range commands {
			at := slices.IndexFunc(lacking, func(v *Variant) bool { return p.runs(v, command.target) })
			isOption := asOption.MatchString(command.text)
			if at < 0 || !isOption && !asPath.MatchString(command.text) {
				continue
			}
			problem := finding.Warnf("left-out-in-rules", "this works on the package %s, which the variant %s leaves out",
				b.name, lacking[at].Name)
			if isOption {
				problem.Message += ", so debhelper will fail that build"
			}
			findings = append(findings, problem.At(rulesFile, command.line).
				Remedyf("put it between ifneq ($(filter %s,$(shell dh_listpackages)),) and endif", spelled))
		}
	}
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return a.Line - b.Line })
	return findings
}

// runs reports whether dh calls a target for the variant: an -arch or -indep one only if it has such packages.
func (p *Packaging) runs(v *Variant, target string) bool {
	archs := p.Architectures(v)
	if strings.HasSuffix(target, "-indep") {
		return slices.Contains(archs, "all")
	}
	return !strings.HasSuffix(target, "-arch") || !slices.Equal(archs, []string{"all"})
}

// command is a line of a recipe, with its continuation lines.
type command struct {
	target, text string
	line         int
}

// unguardedCommands returns the commands that run in every variant and must succeed. It cannot evaluate make,
// so it passes over all that stand in any conditional, of make or of the shell.
func unguardedCommands(rules string) (commands []command) {
	branches := func(word string) bool { return word == "if" || word == "case" || word == "||" || word == "[" }
	var target string
	depth, lines := 0, strings.Split(rules, "\n")
	for i := 0; i < len(lines); i++ {
		c := command{text: lines[i], line: i + 1}
		for ; strings.HasSuffix(lines[i], `\`) && i+1 < len(lines); i++ {
			c.text += " " + lines[i+1]
		}
		c.text, _, _ = strings.Cut(c.text, "#")
		words := append(strings.Fields(strings.ReplaceAll(c.text, "(", " ")), "")
		switch isRecipe := strings.HasPrefix(c.text, "\t"); {
		case !isRecipe && slices.Contains([]string{"ifeq", "ifneq", "ifdef", "ifndef", "define"}, words[0]):
			depth++
		case !isRecipe && (words[0] == "endif" || words[0] == "endef"):
			depth--
		case !isRecipe && strings.Contains(c.text, ":") && !strings.Contains(c.text, "="):
			target, _, _ = strings.Cut(c.text, ":")
		case isRecipe && depth == 0 && !strings.HasPrefix(words[0], "-") && !slices.ContainsFunc(words, branches):
			c.target = strings.TrimSpace(target)
			commands = append(commands, c)
		}
	}
	return commands
}
