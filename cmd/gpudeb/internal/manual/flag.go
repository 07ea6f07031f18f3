package manual

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"
)

// OptionalValue is a flag whose value may be left out, and so must be attached: -zNAME, --color=auto.
type OptionalValue struct{ *cli.StringFlag }

// Dashed is an option's name as it is typed.
func Dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

// ValueName is the word in backquotes in a flag's usage, by which urfave/cli names its value, or "" if it takes none.
func ValueName(flag cli.Flag) string {
	described := flag.(cli.DocGenerationFlag)
	if !described.TakesValue() {
		return ""
	}
	_, rest, _ := strings.Cut(described.GetUsage(), "`")
	name, _, _ := strings.Cut(rest, "`")
	return cmp.Or(name, "VALUE")
}

// Getopt describes flags as package getopt wants them.
func Getopt(flags []cli.Flag) []string {
	var known []string
	for _, flag := range flags {
		description := strings.Join(flag.Names(), "|")
		if _, optional := flag.(OptionalValue); optional {
			description += "::"
		} else if ValueName(flag) != "" {
			description += ":"
		}
		known = append(known, description)
	}
	return known
}

// spelling is a flag as the help shows it: "-o, --output OUT". Other long names are left out.
func spelling(flag cli.Flag) string {
	name, value := flag.Names()[0], ValueName(flag)
	text := Dashed(name)
	for _, alias := range flag.Names()[1:] {
		if len(alias) == 1 {
			text = Dashed(alias) + ", " + text
		}
	}
	switch _, optional := flag.(OptionalValue); {
	case optional && len(name) == 1:
		return text + "[" + value + "]"
	case optional:
		return text + "[=" + value + "]"
	}
	return strings.TrimSpace(text + " " + value)
}

// Meaning is what a flag does, and its default.
func Meaning(flag cli.Flag) string {
	described := flag.(cli.DocGenerationFlag)
	var notes []string
	if _, repeats := flag.(*cli.StringSliceFlag); repeats {
		notes = append(notes, "repeatable")
	}
	fallback := strings.Trim(described.GetDefaultText(), `"`)
	if variables := described.GetEnvVars(); len(variables) > 0 {
		fallback = "$" + variables[0]
	}
	if described.TakesValue() && fallback != "" && fallback != "0" {
		notes = append(notes, "default: "+fallback)
	}
	text := strings.ReplaceAll(described.GetUsage(), "`", "")
	if notes != nil {
		text += " (" + strings.Join(notes, "; ") + ")"
	}
	return text
}
