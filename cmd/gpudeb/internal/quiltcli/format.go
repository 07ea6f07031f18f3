package quiltcli

import (
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/internal/getopt"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/urfave/cli/v2"
)

var styleOption = &cli.StringFlag{
	Name:  "p",
	Usage: "name files in this `STYLE`: 0 for FILE, 1 for DIR/FILE, ab for a/FILE and b/FILE",
}

// formatOptions are shared by diff and refresh.
var formatOptions = []cli.Flag{
	styleOption,
	&cli.BoolFlag{Name: "u", Usage: "write a unified diff (the default)"},
	&cli.StringFlag{Name: "U", Usage: "write a unified diff with `N` lines of context"},
	&cli.BoolFlag{Name: "c", Usage: "write a context diff"},
	&cli.StringFlag{Name: "C", Usage: "write a context diff with `N` lines of context"},
	&cli.BoolFlag{Name: "no-timestamps", Usage: "leave the times out of the lines that name files"},
	&cli.BoolFlag{Name: "no-index", Usage: "leave out the Index lines"},
	&cli.BoolFlag{Name: "sort", Usage: "order the files by name"},
}

// gnuDiffOptions are those that QUILT_DIFF_OPTS may hold.
var gnuDiffOptions = []string{
	"p|show-c-function", "a|text", "u", "U:", "unified::", "c", "C:", "context::",
	"N|new-file", "r|recursive", "d|minimal", // these change nothing here
}

// format reads formatOptions from given, on top of the settings. Without -p its Style is empty.
func (c *call) format(given getopt.Options, verb string) (quilt.Format, error) {
	diffFlags, err := c.diffFlags()
	if err != nil {
		return quilt.Format{}, err
	}
	format := quilt.Format{
		Style:      quilt.Style(given.Value("p")),
		Dir:        filepath.Base(c.root),
		Index:      !given.Has("no-index") && c.env("QUILT_NO_DIFF_INDEX") == "",
		Timestamps: !given.Has("no-timestamps") && c.env("QUILT_NO_DIFF_TIMESTAMPS") == "",
		Sort:       given.Has("sort"),
		AllText:    diffFlags.Has("a"),
		Unquoted:   c.inDebian,
	}
	if style := given.Value("p"); given.Has("p") && !isStyle(style) {
		return format, c.refuseStyle(verb, style)
	}
	form := slices.Concat(diffFlags, given).Last("u", "U", "unified", "c", "C", "context")
	format.Headings, format.Context = diffFlags.Has("p"), 3
	format.ContextFormat = form.Name == "c" || form.Name == "C" || form.Name == "context"
	if form.Value != "" {
		var isCount bool
		format.Context, isCount = asCount(form.Value)
		if !isCount {
			return format, c.fail(failed, "Invalid context length '%s'", form.Value)
		}
	}
	return format, nil
}

func (c *call) refuseStyle(verb string, style any) error {
	return c.fail(failed, "Cannot %s patches with -p%v, please specify -p0, -p1, or -pab instead", verb, style)
}

func isStyle(value string) bool {
	return slices.Contains([]quilt.Style{quilt.StyleAB, quilt.StyleDir, quilt.StyleBare}, quilt.Style(value))
}

// diffFlags reads QUILT_DIFF_OPTS, and warns of the words that our diff does not follow.
func (c *call) diffFlags() (getopt.Options, error) {
	words, err := c.words("QUILT_DIFF_OPTS")
	line, _ := getopt.Parse(words, gnuDiffOptions...)
	for _, word := range slices.Concat(line.Refused, line.Operands) {
		c.warnf("Warning: ignoring %s in QUILT_DIFF_OPTS\n", word)
	}
	return line.Options, err
}
