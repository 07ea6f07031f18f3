package gpu

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/suggest"
)

// Fill fills the settings into a text/template, where they are {{.GPU_CUDA_VERSION}} and so on.
// Beside the usual functions it has quote (a C string), shell (a shell word), join and major. name is for messages.
func (t Toolchain) Fill(name string, source []byte) ([]byte, error) {
	if err := plaintext.Check(name, source, limits.Text); err != nil {
		return nil, err
	}
	values := byName(t.settings(false).description)
	parsed, err := template.New("").Option("missingkey=error").Funcs(template.FuncMap{
		"quote": cQuote,
		"shell": shellQuote,
		"major": major,
		"join":  func(separator string, words []string) string { return strings.Join(words, separator) },
	}).Parse(string(source))
	var out boundedBuffer
	if err == nil {
		err = parsed.Execute(&out, values)
	}
	if err != nil {
		return nil, templateFinding(name, err, slices.Sorted(maps.Keys(values)))
	}
	return out.data, nil
}

// templateFinding rewords text/template's "template: :LINE:COLUMN: executing "" at <.X>: message".
func templateFinding(name string, err error, valid []string) finding.Finding {
	line, message := leadingNumber(strings.TrimPrefix(err.Error(), "template: :"))
	message = strings.TrimPrefix(strings.TrimLeft(message, ":0123456789 "), `executing "" `)
	if _, quoted, missing := strings.Cut(message, "map has no entry for key "); missing {
		key, _ := strconv.Unquote(quoted)
		return finding.Errorf("bad-template", "there is no variable %s", key).At(name, max(line, 0)).
			Remedyf("%s", suggest.Hint(key, valid))
	}
	return finding.Errorf("bad-template", "%s", message).At(name, max(line, 0))
}

type boundedBuffer struct{ data []byte }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > limits.Text {
		return 0, errors.New("the filled template is too large")
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
