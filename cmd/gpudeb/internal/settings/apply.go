package settings

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/urfave/cli/v2"
)

// overriddenBy lists for a setting the other options that cannot go with it. If the user types one, it wins.
var overriddenBy = map[string][]string{
	"suite": {"route", "plan"}, "variant": {"route", "plan"}, "profile": {"route", "plan"},
	"official": {"route", "plan", "draft"}, "counter": {"route", "plan", "draft"}, "sign-key": {"draft"},
	"draft":     {"plan", "official", "counter", "build-number", "sign-key"},
	"backports": {"route", "plan", "no-backports"}, "no-backports": {"backports"},
	"build-number": {"plan", "draft"}, "jobs": {"shell", "with"}, "shell": {"jobs"},
	"offline": {"refresh"}, "refresh": {"offline"},
	"json": {"format", "template"}, "format": {"json", "template"}, "template": {"format", "json"},
	"history": {"continue", "skip", "abort"}, "upstream-version": {"continue", "skip", "abort"},
}

// namesakes are options that mean something else in one command, which takes them only from its own paragraphs.
// pick's repository is git's, and not apt's; scan's suite is what it scans.
var namesakes = map[string]string{"pick": "repo", "scan": "suite"}

// Apply sets the options that the command line has left out, and returns their names.
// command is the word after "gpudeb".
func (f File) Apply(c *cli.Context, command string) (applied []string, err error) {
	wasTyped := func(name string) bool { return c.IsSet(name) && !slices.Contains(applied, "--"+name) }
	for _, flag := range c.Command.VisibleFlags() {
		name := flag.Names()[0]
		field := f.field(command, name)
		if field.Value() == "" || c.IsSet(name) || slices.ContainsFunc(overriddenBy[name], wasTyped) {
			continue
		}
		for _, value := range f.values(flag, field.Value()) {
			if c.Set(name, value) != nil {
				return nil, f.errorf(field, "%q is not a value for %s's --%s\n  write %s", value, command, name, expected(flag))
			}
		}
		applied = append(applied, "--"+name)
	}
	return applied, nil
}

// field returns the last setting of an option in the command's own paragraphs, or else in the general ones, or nil.
func (f File) field(command, option string) *deb822.Field {
	var own, general *deb822.Field
	for _, paragraph := range f.paragraphs {
		switch chosen := commandsOf(paragraph); {
		case slices.Contains(chosen, command):
			own = cmp.Or(paragraph.Field(option), own)
		case chosen == nil && namesakes[command] != option:
			general = cmp.Or(paragraph.Field(option), general)
		}
	}
	return cmp.Or(own, general)
}

// values returns a field's text as it would be typed: once, or for an option that repeats once for each line.
func (f File) values(flag cli.Flag, text string) []string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	switch flag := flag.(type) {
	case *cli.BoolFlag:
		word := strings.ToLower(text)
		return []string{cmp.Or(map[string]string{"yes": "true", "no": "false"}[word], word)}
	case *cli.StringSliceFlag:
		for i := range lines {
			lines[i] = f.expand(lines[i], flag.TakesFile)
		}
		return lines
	case *cli.StringFlag:
		return []string{f.expand(strings.Join(lines, " "), flag.TakesFile)}
	}
	return []string{text}
}

// expand anchors a path at the home directory or at the settings file, so that it never leads into the tree at hand.
func (f File) expand(value string, isPath bool) string {
	switch {
	case !isPath || value == "-" || filepath.IsAbs(value):
		return value
	case value == "~" || strings.HasPrefix(value, "~/"):
		return os.Getenv("HOME") + value[1:]
	}
	return filepath.Join(filepath.Dir(f.Path), value)
}

func expected(flag cli.Flag) string {
	switch flag.(type) {
	case *cli.BoolFlag:
		return "yes or no"
	case *cli.DurationFlag:
		return "a time, such as 30s"
	}
	return "a whole number"
}
