//go:build archive

package repair_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive/archivetest"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/repair"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

// TestArchivePatches damages each patch of real packages in each way, with and without index lines.
func TestArchivePatches(t *testing.T) {
	tally := map[string]map[string]int{}
	var mu sync.Mutex
	_ = parallel.Each(unpackAll(t), func(dir string) error {
		name := filepath.Base(dir)
		forEachPatch(t, dir, func(p *patches.Patch, tree patches.Tree, want []patches.Change) {
			for _, form := range []string{"index", "plain"} {
				sent := withIndexLines(p, want, form == "index")
				for _, damage := range damages {
					if received := damage.apply(sent); received != sent {
						row := fmt.Sprintf("%s, %s", damage.name, form)
						outcome := judge(received, tree, want)
						mu.Lock()
						if tally[row] == nil {
							tally[row] = map[string]int{}
						}
						tally[row][outcome]++
						mu.Unlock()
						if outcome == wrong {
							t.Errorf("%s of %s, %s: a wrong result", p.Name, name, row)
						}
					}
				}
			}
		})
		return nil
	})
	for _, damage := range damages {
		for _, form := range []string{", index", ", plain"} {
			t.Logf("%-30s %v", damage.name+form, tally[damage.name+form])
		}
	}
}

func unpackAll(t *testing.T) (dirs []string) {
	for _, name := range archivetest.Small() {
		_, dir := archivetest.Unpack(t, name)
		dirs = append(dirs, dir)
	}
	return dirs
}

const wrong = "WRONG"

// judge allows a result that is not exact only if it differs in white space alone and says so.
func judge(received string, tree patches.Tree, want []patches.Change) string {
	result, err := repair.Diff("p", []byte(received), tree, repair.Options{Strip: 1, MaybeEscaped: repair.LooksEscaped([]byte(received))})
	if finding.From(err) != nil {
		return "refused"
	} else if err != nil {
		return wrong
	}
	applied, err := patches.Apply(result.Patch, tree, patches.Options{Strip: 1, RemoveEmpty: true})
	if err != nil || !applied.OK() {
		return "does not apply"
	}
	sameAfter := func(clean func(string) string) bool {
		return slices.EqualFunc(applied.Changes, want, func(got, want patches.Change) bool {
			return clean(string(got.New.Content())) == clean(string(want.New.Content()))
		})
	}
	switch {
	case sameAfter(strings.Clone):
		return "exact, " + string(result.Certainty)
	case result.Certainty == repair.Proven || !sameAfter(withoutBlanks):
		return wrong
	case len(result.Warnings) > 0:
		return "other blanks, warned"
	case result.Certainty == repair.Intact:
		return wrong
	case sameAfter(withoutTails):
		return "other tails, " + string(result.Certainty)
	}
	return "other blanks, " + string(result.Certainty)
}

var withoutBlanks, withoutTails = replacing(`[ \t\r\f\x{a0}]+`, ""), replacing(`(?m)[ \t\r]+$`, "")

var indexLine = regexp.MustCompile(`(?m)^index \w+\.\.\w+.*\n`)

// withIndexLines returns a patch's diffs, with true index lines or with none.
func withIndexLines(p *patches.Patch, changes []patches.Change, wanted bool) string {
	var text bytes.Buffer
	for _, f := range p.Files {
		head := indexLine.ReplaceAll(f.Head, nil)
		name := f.Target(1)
		at := slices.IndexFunc(changes, func(c patches.Change) bool { return c.Name == name })
		if names := bytes.LastIndex(head, []byte("--- ")); wanted && at >= 0 && names >= 0 && !f.Rename {
			c := changes[at]
			head = fmt.Appendf(nil, "diff --git a/%s b/%s\nindex %.10s..%.10s\n%s", name, name,
				patches.BlobHash(c.Old.Content()), patches.BlobHash(c.New.Content()), head[names:])
		}
		text.Write(head)
		text.Write(f.Text)
	}
	return text.String()
}

func forEachPatch(t *testing.T, dir string, visit func(*patches.Patch, patches.Tree, []patches.Change)) {
	const largest = 100 << 10
	stack, err := source.OpenStack(t.Context(), dir, quilt.Options{ReadOnly: true})
	if err != nil {
		t.Error(err)
		return
	}
	defer stack.Close()
	tree := &patches.Overlay{Base: stack}
	for _, name := range stack.Series().Names() {
		p, err := stack.Patch(name)
		if err != nil {
			t.Error(err)
			return
		}
		applied, err := patches.Apply(p, tree, source.DpkgOptions())
		if err != nil || !applied.OK() {
			t.Errorf("%s of %s does not apply: %v", name, dir, err)
			return
		}
		if len(p.Bytes()) < largest && len(p.Files) > 0 && !slices.ContainsFunc(applied.Changes, isLink) {
			visit(p, tree, applied.Changes)
		}
		tree.Write(applied.Changes...)
	}
}

func isLink(c patches.Change) bool { return c.New != nil && c.New.Mode&fs.ModeSymlink != 0 }
