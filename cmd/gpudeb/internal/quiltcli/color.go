package quiltcli

import (
	"os"
	"strings"

	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/terminal"
)

var colorOption = optional("color", "say `WHEN` to use colours: always, auto or never")

const defaultColors = "diff_hdr=32:diff_add=36:diff_mod=35:diff_rem=35:diff_hunk=33:diff_ctx=35:diff_cctx=33:" +
	"patch_offs=33:patch_fuzz=35:patch_fail=31:series_app=32:series_top=33:series_una=00:clear=00"

// palette has the terminal's code for each name of QUILT_COLORS. A nil palette paints nothing.
type palette map[string]string

func (c *call) palette() (palette, error) {
	switch when := c.Value("color"); {
	case !c.Has("color"), when == "never", (when == "auto" || when == "tty") && !terminal.Is(os.Stdout):
		return nil, nil
	case when != "" && when != "always" && when != "auto" && when != "tty":
		return nil, errUsage
	}
	colors := palette{}
	for setting := range strings.SplitSeq(defaultColors+":"+c.env("QUILT_COLORS"), ":") {
		name, code, _ := strings.Cut(setting, "=")
		colors[name] = code
	}
	return colors, nil
}

func (p palette) paint(name, text string) string {
	if p == nil {
		return text
	}
	return "\x1b[" + p[name] + "m" + text + "\x1b[" + p["clear"] + "m"
}

func (p palette) diff(text string) string {
	if p == nil {
		return text
	}
	var painted strings.Builder
	for line := range strings.Lines(text) {
		painted.WriteString(p.diffLine(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return painted.String()
}

var changeColors = map[byte]string{'+': "diff_add", '-': "diff_rem", '!': "diff_mod"}

func (p palette) diffLine(line string) string {
	switch {
	case strings.HasPrefix(line, "***************"):
		return p.paint("diff_cctx", line)
	case plaintext.HasAnyPrefix(line, "Index: ", "--- ", "+++ ", "*** ", "diff --git "):
		return p.paint("diff_hdr", line)
	case strings.HasPrefix(line, "@@ "):
		end := strings.Index(line, " @@") + len(" @@")
		return p.paint("diff_hunk", line[:end]) + p.paint("diff_ctx", line[end:])
	case line != "" && changeColors[line[0]] != "":
		return p.paint(changeColors[line[0]], line)
	}
	return line
}
