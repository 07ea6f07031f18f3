package quiltcli

import (
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/quilt"
)

var styleOption = Option{Short: "p", Value: "0|1|ab", Help: "name files as FILE, as DIR/FILE, or as a/FILE and b/FILE"}

// formatOptions are shared by diff and refresh.
var formatOptions = []Option{
	styleOption,
	{Short: "u", Help: "write a unified diff (the default)"},
	{Short: "U", Value: "N", Help: "write a unified diff with N lines of context"},
	{Short: "c", Help: "write a context diff"},
	{Short: "C", Value: "N", Help: "write a context diff with N lines of context"},
	{Long: "no-timestamps", Help: "leave the times out of the name lines"},
	{Long: "no-index", Help: "leave out the Index lines"},
	{Long: "sort", Help: "order the files by name"},
}

// gnuDiffOptions are those that QUILT_DIFF_OPTS may hold.
var gnuDiffOptions = []Option{
	{Short: "p", Long: "show-c-function"}, {Short: "a", Long: "text"},
	{Short: "u"}, {Short: "U", Value: "N"}, {Long: "unified", Value: "N", Optional: true},
	{Short: "c"}, {Short: "C", Value: "N"}, {Long: "context", Value: "N", Optional: true},
	{Short: "N", Long: "new-file"}, {Short: "r", Long: "recursive"}, {Short: "d", Long: "minimal"}, // these change nothing here
}

// format reads formatOptions from given, on top of the settings. Without -p its Style is empty.
func (c *call) format(given flags, verb string) (quilt.Format, error) {
	diffFlags, err := c.diffFlags()
	if err != nil {
		return quilt.Format{}, err
	}
	format := quilt.Format{
		Style:      quilt.Style(given.value("p")),
		Dir:        filepath.Base(c.root),
		Index:      !given.has("no-index") && c.env("QUILT_NO_DIFF_INDEX") == "",
		Timestamps: !given.has("no-timestamps") && c.env("QUILT_NO_DIFF_TIMESTAMPS") == "",
		Sort:       given.has("sort"),
		AllText:    diffFlags.has("a"),
		Unquoted:   c.inDebian,
	}
	if given.has("p") && !isStyle(given.value("p")) {
		return format, c.fail(failed, "Cannot %s patches with -p%s, please specify -p0, -p1, or -pab instead", verb, given.value("p"))
	}
	form := slices.Concat(diffFlags, given).last("u", "U", "unified", "c", "C", "context")
	format.Headings, format.Context = diffFlags.has("p"), 3
	format.ContextFormat = form.name == "c" || form.name == "C" || form.name == "context"
	if form.value != "" {
		var isCount bool
		if format.Context, isCount = asCount(form.value); !isCount {
			return format, c.fail(failed, "Invalid context length '%s'", form.value)
		}
	}
	return format, nil
}

func isStyle(value string) bool {
	return slices.Contains([]quilt.Style{quilt.StyleAB, quilt.StyleDir, quilt.StyleBare}, quilt.Style(value))
}

// diffFlags reads QUILT_DIFF_OPTS, and warns of the words that our diff does not follow.
func (c *call) diffFlags() (flags, error) {
	words, err := c.words("QUILT_DIFF_OPTS")
	var known flags
	for i := 0; i < len(words); i++ {
		found, operands, err := getopt(gnuDiffOptions, words[i:i+1])
		if err != nil && i+1 < len(words) && (words[i] == "-U" || words[i] == "-C") {
			i++
			found, operands, err = getopt(gnuDiffOptions, words[i-1:i+1])
		}
		if err != nil || operands != nil {
			c.warnf("Warning: ignoring %s in QUILT_DIFF_OPTS\n", words[i])
		}
		known = append(known, found...)
	}
	return known, err
}
