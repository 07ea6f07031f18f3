package pick

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/patches/repair"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/ingest"
)

// write returns the patch's file. It keeps the diff as upstream wrote it if dpkg-source takes that.
func (p *picker) write(ctx context.Context, change *ingest.Change, header *dep3.Header, f *fit) ([]byte, error) {
	if p.git != nil && p.git.exports && f.conflicts == 0 {
		if text, err := p.export(ctx, change, header, f); err != nil || source.Accepts(text) {
			return text, err
		}
	}
	patch := *f.Patch
	patch.Header = append([]byte(endHeader(header)), patch.Header...)
	isSignature := bytes.HasPrefix(patch.Trailer, []byte("--")) &&
		bytes.Count(bytes.TrimSpace(patch.Trailer), []byte("\n")) <= 1
	if isSignature || slices.Contains(f.Damage, repair.HTML) {
		patch.Trailer = nil // a page's footer, or git's signature
	}
	if f.conflicts > 0 || !f.merged && f.Strip == 1 && source.Objections(f.Patch) == nil {
		return patch.Bytes(), nil
	}
	rendered, err := quilt.Render(&patch, f.changes, quilt.DebianFormat())
	if err != nil {
		return nil, err
	}
	f.Warnings = append(f.Warnings, rendered.Warnings...)
	return rendered.Text, nil
}

// endHeader closes a header with DEP-3's "---", unless it has that or ends in a blank line.
func endHeader(header *dep3.Header) string {
	text := plaintext.Terminated(string(header.Bytes()), "\n")
	if clean := plaintext.Clean(text); strings.Contains(clean, "\n---\n") || strings.HasSuffix(clean, "\n\n") {
		return text
	}
	return text + "---" + plaintext.Newline(text)
}

// chooseName takes the name of a patch's own file, or else its summary, and numbers it if the series is numbered.
func (p *picker) chooseName(change *ingest.Change, summary string) (string, error) {
	s := p.stack
	taken := func(name string) bool { return s.Series().Index(name) >= 0 || s.HasPatch(name) }
	if p.Name != "" {
		name := strings.TrimPrefix(p.Name, s.PatchesDir()+"/")
		if taken(name) {
			return "", finding.Errorf("patch-exists", "the patch exists already").At(s.PatchFile(name), 0).
				Remedyf("give another --name")
		}
		return name, s.CheckName(name)
	}
	if ending := path.Ext(change.FileName); change.Subject == "" && (ending == ".patch" || ending == ".diff") {
		summary = numbered().ReplaceAllString(strings.TrimSuffix(change.FileName, ending), "")
	}
	name := p.number() + slug(summary) + ".patch"
	for taken(name) {
		name = quilt.ForkName(name)
	}
	return name, nil
}

// slug keeps the first words of a summary, in the characters that are safe in any file name.
func slug(summary string) string {
	const longest = 72
	name := ""
	for _, word := range safeWord().FindAllString(strings.ReplaceAll(summary, "'", ""), -1) {
		word = strings.Trim(word, ".")
		if name != "" && len(name)+len(word) >= longest {
			break
		}
		name = strings.Trim(name+"-"+strings.ReplaceAll(word, "..", "_"), "-")
	}
	return cmp.Or(name[:min(len(name), longest)], "fix")
}

// number is what the next patch's name starts with. gbp.conf decides where the series does not.
func (p *picker) number() string {
	series := p.stack.Series().Names()
	if g := p.git; g != nil && g.exports && (len(series) == 0 || g.GBP.Renumber) {
		return g.GBP.PatchNumber(len(series) + 1)
	}
	last := numbered().FindStringSubmatch(p.stack.Top()) // the whole series is applied
	if last == nil {
		return ""
	}
	number, _ := strconv.Atoi(last[1])
	return fmt.Sprintf("%0*d-", len(last[1]), number+1)
}

var (
	numbered = memo.Regexp(`^(\d{2,4})-`) // as in "0007-fix.patch"
	safeWord = memo.Regexp(`[\w.+]+`)
)
