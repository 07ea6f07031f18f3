package quilt

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
)

// Style is how a diff names its files.
type Style string

// The styles are the values of quilt's -p.
const (
	StyleAB   Style = "ab" // a/FILE and b/FILE
	StyleDir  Style = "1"  // DIR.orig/FILE and DIR/FILE
	StyleBare Style = "0"  // FILE.orig and FILE
)

// Format says how changes are written.
type Format struct {
	patches.DiffOptions
	Style      Style
	Dir        string // the tree's name, for StyleDir
	Index      bool   // an Index line before each file
	Timestamps bool
	Sort       bool // by name, and not in the patch's own order
	AllText    bool // take no file for binary
	// Unquoted ends an unusual name with a tab, where GNU diff quotes it. dpkg-source refuses quoted names.
	Unquoted bool
}

// DebianFormat is the form that Debian's maintainers use: -p ab --no-timestamps --no-index.
func DebianFormat() Format {
	return Format{DiffOptions: patches.DiffOptions{Context: 3}, Style: StyleAB, Unquoted: true}
}

// Rendered is a patch's new text.
type Rendered struct {
	Text      []byte
	Empty     bool // it changes nothing
	Unchanged bool // after a refresh: the patch's file had this text already
	Blanks    []TrailingBlanks
	Warnings  finding.List
}

// Render returns what refreshing old, a -p1 patch, gives when it makes these changes. It keeps the header,
// the text between and after the diffs, and the renames.
func Render(old *patches.Patch, changes []patches.Change, format Format) (*Rendered, error) {
	return (&Comparison{Changes: changes, strip: 1}).render(cmp.Or(old, &patches.Patch{}), format)
}

type renderer struct {
	Format
	Rendered
	*Comparison
	prose []passage
	git   bool
}

// section is the diff of one file. from is its old name.
type section struct {
	patches.Change
	from string
}

// render writes the changes with the header, the prose and the renames of old.
func (c *Comparison) render(old *patches.Patch, format Format) (*Rendered, error) {
	r := renderer{Format: format, Comparison: c, prose: proseOf(old, c.strip)}
	r.Text = slices.Clone(old.Header)
	return r.writeAll(old.Files)
}

func (r *renderer) writeAll(old []*patches.File) (*Rendered, error) {
	sections := r.sections(old)
	// GNU patch would read a plain diff as part of a git header before it, so a patch has one form throughout.
	r.git = slices.ContainsFunc(sections, needsGit)
	r.ContextFormat = r.ContextFormat && !r.git
	r.Empty = len(sections) == 0
	for _, s := range sections {
		r.writeProse(s.Name)
		if err := r.writeSection(s); err != nil {
			return &r.Rendered, err
		}
	}
	for _, p := range r.prose {
		r.Text = append(plaintext.Terminated(r.Text, "\n"), p.text...)
	}
	return &r.Rendered, nil
}

// writeProse writes the text that stood before a file's diff, and any before that whose own file is gone.
func (r *renderer) writeProse(file string) {
	r.Text = plaintext.Terminated(r.Text, "\n")
	for i, p := range slices.Backward(r.prose) {
		if p.before == file {
			for _, due := range r.prose[:i+1] {
				r.Text = append(r.Text, due.text...)
			}
			r.prose = r.prose[i+1:]
			return
		}
	}
}

// sections pairs the halves of each rename that the old patch had, and leaves out what cannot or need not be written.
func (r *renderer) sections(old []*patches.File) []section {
	byName := make(map[string]*section, len(r.Changes))
	for _, c := range r.Changes {
		byName[c.Name] = &section{c, c.Name}
	}
	gitOnly := map[string]bool{}
	for _, f := range old {
		from, to := f.Names(r.strip)
		source, target := byName[path.Clean(from)], byName[path.Clean(to)]
		deleted := source != nil && source.Old != nil && source.New == nil
		created := target != nil && target.Old == nil && target.New != nil
		if f.Rename && deleted && created {
			target.from, target.Old, source.Old = source.Name, source.Old, nil
		}
		if f.Git && len(f.Hunks) == 0 {
			gitOnly[path.Clean(f.Target(r.strip))] = true
		}
	}
	var sections []section
	for _, c := range r.Changes {
		switch s := *byName[c.Name]; {
		case s.from == s.Name && s.Old.Equal(s.New):
		case (s.Old == nil || s.New == nil) && len(s.Old.Content())+len(s.New.Content()) == 0 && !gitOnly[s.Name]:
			const message = "Warning: a patch cannot create or delete the empty file %s; it is left out"
			r.Warnings = append(r.Warnings, finding.Warnf("empty-file", message, s.Name))
		case s.Old != nil && s.New != nil && s.Old.IsLink() != s.New.IsLink():
			removal, addition := patches.Change{Name: s.from, Old: s.Old}, patches.Change{Name: s.Name, New: s.New}
			sections = append(sections, section{removal, s.from}, section{addition, s.Name})
		default:
			sections = append(sections, s)
		}
	}
	if r.Sort {
		slices.SortStableFunc(sections, func(a, b section) int { return strings.Compare(a.Name, b.Name) })
	}
	return sections
}

// needsGit reports whether a plain diff would lose part of the change.
func needsGit(s section) bool {
	return s.from != s.Name || s.Old.IsLink() || s.New.IsLink() || bytes.Equal(s.Old.Content(), s.New.Content()) ||
		s.New != nil && s.Old.IsExecutable() != s.New.IsExecutable()
}

func (r *renderer) writeSection(s section) error {
	oldName, newName := r.names(s)
	if r.git {
		r.writeGitHead(s, oldName, newName)
	} else if r.Index {
		r.Text = fmt.Appendf(r.Text, "Index: %s\n%s\n", newName, strings.Repeat("=", 67))
	}
	before, after := s.Old.Content(), s.New.Content()
	if bytes.Equal(before, after) {
		return nil
	}
	if !r.AllText && (patches.IsBinary(before) || patches.IsBinary(after)) {
		r.Text = fmt.Appendf(r.Text, "Binary files %s and %s differ\n", oldName, newName)
		return diffFailed(s.Name, nil)
	}
	if err := cmp.Or(patches.CheckLines(s.from, before), patches.CheckLines(s.Name, after)); err != nil {
		return err
	}
	oldMark, newMark := "---", "+++"
	if r.ContextFormat {
		oldMark, newMark = "***", "---"
	}
	r.writeName(oldMark, oldName, s.Old, r.times[s.from][0])
	r.writeName(newMark, newName, s.New, r.times[s.Name][1])
	hunks := patches.Diff(before, after, r.DiffOptions)
	r.Text = append(r.Text, hunks...)
	if r.ContextFormat {
		hunks = patches.Diff(before, after, patches.DiffOptions{})
	}
	if lines := trailingBlanks(hunks); lines != nil {
		r.Blanks = append(r.Blanks, TrailingBlanks{s.Name, lines})
	}
	return nil
}

func (r *renderer) names(s section) (oldName, newName string) {
	switch {
	case r.Style == StyleBare && (s.New == nil || r.git):
		return s.from, s.Name
	case r.Style == StyleBare:
		return s.from + ".orig", s.Name
	case r.Style == StyleDir && !r.git:
		return r.Dir + ".orig/" + s.from, r.Dir + "/" + s.Name
	}
	return "a/" + s.from, "b/" + s.Name
}

func (r *renderer) writeGitHead(s section, oldName, newName string) {
	_, facts, _ := bytes.Cut(patches.GitHead("a/"+s.from, "b/"+s.Name, s.Old, s.New), []byte("\n"))
	r.Text = fmt.Appendf(r.Text, "diff --git %s %s\n%s", patches.QuoteName(oldName), patches.QuoteName(newName), facts)
	if len(s.Old.Content()) == 0 && s.New == nil {
		// Without this line GNU patch takes the deletion of an empty file for a reversed patch.
		r.Text = fmt.Appendf(r.Text, "index %.7s..0000000\n", patches.BlobHash(nil))
	}
}

func (r *renderer) writeName(mark, name string, contents *patches.Blob, modified time.Time) {
	const layout = "\t2006-01-02 15:04:05.000000000 -0700"
	ending := ""
	switch quoted := patches.QuoteName(name); {
	case contents == nil:
		name, modified = "/dev/null", time.Unix(0, 0).UTC()
	case !r.Unquoted || strings.ContainsAny(name, "\t\n\r") || strings.HasSuffix(name, " "):
		name = quoted
	case strings.Contains(name, " "):
		ending = "\t"
	}
	if r.Timestamps {
		ending = cmp.Or(modified, time.Now()).Format(layout)
	}
	r.Text = fmt.Appendf(r.Text, "%s %s%s\n", mark, name, ending)
}
