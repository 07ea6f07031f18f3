package repair

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/patches"
)

// job is the restoration of one text.
type job struct {
	*Result
	name     string
	text     string
	tree     patches.Tree
	files    []*file
	evidence evidence
	budget   budget
	fits     bool // the result applies to the tree
	verified bool // and gives each file its index line's hash
}

// restore returns the zero job with any error.
func restore(name, text string, tree patches.Tree, options Options) (job, error) {
	j := &job{Result: &Result{}, name: name, tree: tree, budget: budget{steps: maxSteps, hashed: maxHashed}}
	j.evidence.note(options.Known...)
	j.text = j.evidence.undoLayout(text)
	j.evidence.survey(j.text)
	if err := j.split(options.Strip); err != nil {
		return job{}, err
	}
	parsed, parseErr := patches.Parse(name, []byte(j.text))
	if parseErr == nil && !j.hasEveryHunk(parsed) {
		parseErr = finding.Errorf(TagDamaged, "some hunks cannot be read").At(name, 0)
	}
	j.Patch = parsed
	var mismatch string
	if parseErr == nil && !j.evidence.hidesMore() && !hasBareBlankLine(parsed) {
		mismatch = j.tryAsIs()
		if j.fits && mismatch == "" {
			if f := j.suspect(); f != nil && !j.verified {
				j.Warnings = append(j.Warnings, finding.Warnf("tabs-perhaps-lost",
					"the patch has no tab, and indents with spaces in %s, which indents with tabs", f.path).At(name, 0).
					Remedyf("if it passed through a mail program or a web page, "+betterSource))
			}
			return j.conclude(), nil
		}
	}
	err := j.rebuild()
	_, unfit := errors.AsType[misfit](err)
	switch {
	case err == nil:
		return j.conclude(), nil
	case finding.From(err) == nil:
		return job{}, err
	case j.fits && len(j.evidence.seen) == 0 && !j.evidence.squeezed && j.suspect() == nil:
		j.Warnings = append(j.Warnings, finding.Warnf("index-hash-differs",
			"%s does not get the hash that its index line names: the patch was edited or damaged", mismatch).At(name, 0))
		return j.conclude(), nil
	case !unfit && (parseErr != nil || len(j.evidence.seen) > 0), j.fits && mismatch != "":
		return job{}, err
	case j.readsInReverse() && (parseErr != nil || len(j.evidence.seen) > 0):
		return job{}, finding.Errorf(TagPresent, "the tree already has this change").At(name, 0)
	case parseErr != nil || j.evidence.hidesMore():
		return job{}, err
	}
	return j.conclude(), nil // sound, but for another version of the tree
}

// tryAsIs applies the parsed diff, and returns the name of a file that then has the wrong hash, if any.
func (j *job) tryAsIs() (mismatch string) {
	applied, err := patches.Apply(j.Patch, j.tree, patches.Options{Strip: j.Strip, Binary: true})
	j.fits = err == nil && applied.OK()
	if !j.fits {
		return ""
	}
	results := map[string][]byte{}
	for _, change := range applied.Changes {
		results[change.Name] = change.New.Content()
	}
	j.verified = true
	for _, f := range j.files {
		_, name := f.Names(j.Strip)
		switch {
		case len(f.hunks) == 0 || f.Deletes:
		case !f.provable():
			j.verified = false
		case !hasHash(results[name], f.NewHash):
			j.verified = false
			return name
		}
	}
	return ""
}

// suspect returns a file whose added lines look as if they had lost tabs, although no old line shows it.
func (j *job) suspect() *file {
	for _, f := range j.files {
		spaced := j.evidence.tabless && slices.ContainsFunc(f.hunks, func(h *hunk) bool {
			return strings.Contains("\n"+h.text, "\n+    ") || j.evidence.squeezed && oneSpaceIndent().MatchString(h.text)
		})
		if spaced && habitsOf(slices.Collect(strings.Lines(string(f.data)))).onlyTabs() {
			return f
		}
	}
	return nil
}

// mayHideLoss reports whether a space in an added line could have been a tab or a run of spaces, with no trace of it.
func (j *job) mayHideLoss() bool {
	return j.evidence.tabless && addsSpace().MatchString(j.text)
}

var addsSpace = memo.Regexp(`(?m)^\+(?:[^+\n].*)? `)

var oneSpaceIndent = memo.Regexp(`(?m)^\+ [^*\s]`)

func (j *job) conclude() job {
	j.Damage = j.evidence.seen
	switch {
	case len(j.Damage) == 0 && (j.verified || !j.fits || !j.mayHideLoss()):
		j.Certainty = Intact
	case j.verified:
		j.Certainty = Proven
	default:
		j.Certainty = Consistent
	}
	return *j
}

// rebuild reads every hunk against the tree, and writes the diff anew.
func (j *job) rebuild() error {
	if err := j.checkSize(); err != nil {
		return err
	}
	for _, f := range j.files {
		if err := j.readFile(f, forward); err != nil {
			return err
		}
	}
	var text strings.Builder
	verified := true
	for _, f := range j.files {
		chosen, proven, err := j.choose(f)
		if err != nil {
			return err
		}
		verified = verified && proven
		f.print(&text, chosen)
	}
	rebuilt, err := patches.Parse(j.name, []byte(text.String()))
	if err == nil {
		j.Patch, j.fits, j.verified = rebuilt, true, verified
	}
	return err
}

func (j *job) readsInReverse() bool {
	lacking := func(f *file) bool { return j.readFile(f, backward) != nil }
	return j.checkSize() == nil && !slices.ContainsFunc(j.files, lacking)
}

func (j *job) targetsUseEntities() bool {
	return slices.ContainsFunc(j.files, func(f *file) bool { return entity().Match(f.data) })
}

func (j *job) hasEveryHunk(p *patches.Patch) bool {
	unread := 0
	for _, f := range j.files {
		unread += len(f.hunks)
	}
	for _, f := range p.Files {
		if !f.Context {
			unread -= len(f.Hunks)
		}
	}
	return unread == 0
}

// hasBareBlankLine finds a blank context line without its space, which parses but shows that white space was trimmed.
func hasBareBlankLine(p *patches.Patch) bool {
	return slices.ContainsFunc(p.Files, func(f *patches.File) bool { return bytes.Contains(f.Text, []byte("\n\n")) })
}

const betterSource = "pick it from the commit's URL, from a clone with --repo, or from the raw mail"

// misfit is a hunk that matches nowhere in its file, whatever the white space.
type misfit struct{ finding.Finding }

func (m misfit) Unwrap() error { return m.Finding }

func damaged(name, format string, args ...any) finding.Finding {
	return finding.Errorf(TagDamaged, "the patch is damaged, and "+format, args...).At(name, 0).Remedyf(betterSource)
}

func ambiguous(name, format string, args ...any) error {
	return finding.Errorf(TagAmbiguous, "the patch is damaged, and its repair is ambiguous: "+format, args...).
		At(name, 0).Remedyf(betterSource)
}
