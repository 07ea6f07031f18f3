package rebase

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/quilt"
	"pault.ag/go/debian/version"
)

const changelogFile = "debian/changelog"

func readChangelog(s *quilt.Stack) (*changelog.File, error) {
	text, err := s.Load(changelogFile)
	if err != nil {
		return nil, err
	}
	if text == nil {
		return nil, finding.Errorf("not-a-source-tree", "there is no %s", changelogFile).
			Remedyf("run this in the source tree of the old release")
	}
	return changelog.Parse(changelogFile, text)
}

// writeChangelog records the rebase, in the newest entry if that is not yet released, and returns the version.
func (n *session) writeChangelog() (string, error) {
	log, err := readChangelog(n.stack)
	if err != nil {
		return "", err
	}
	top, lines := log.Top(), n.changelogLines()
	if was, _ := version.Parse(top.Version); was.Version != n.state.NewRelease {
		number := version.Version{Epoch: was.Epoch, Version: n.state.NewRelease, Revision: "1"}.String()
		if top.Distribution == changelog.Unreleased {
			log, err = log.SetVersion(number)
		} else {
			log, err = log.AddEntry(changelog.Entry{
				Version: number, Distribution: changelog.Unreleased, Changes: changelog.Bullet(lines[0]),
				Maintainer: n.Author, Date: cmp.Or(n.Now, time.Now()),
			})
		}
	}
	for _, line := range lines {
		if err == nil && !slices.Contains(log.Top().Changes, "  * "+line) {
			log, err = log.Record(line, n.Author, cmp.Or(n.Now, time.Now()))
		}
	}
	if err != nil {
		return "", err
	}
	n.noteMissingOrig(top.Source)
	return log.Top().Version, n.stack.Save(changelogFile, log.Bytes())
}

func (n *session) changelogLines() []string {
	lines := []string{"New upstream release."}
	refreshed := false
	for _, p := range n.state.Patches {
		switch {
		case !p.dropped():
			refreshed = refreshed || p.Verdict != Unchanged
		case p.Verdict == Conflict:
			lines = append(lines, "Remove "+p.Name+".")
		case p.Verdict == LikelyUpstream && len(p.Missing) > 0:
			lines = append(lines, "Remove "+p.Name+", of which upstream has only a part.")
		case p.Verdict == LikelyUpstream:
			lines = append(lines, "Remove "+p.Name+", which upstream seems to have.")
		default:
			lines = append(lines, "Remove "+p.Name+", applied upstream.")
		}
	}
	if refreshed {
		lines = append(lines, "Refresh patches.")
	}
	return lines
}

// noteMissingOrig says so if a source package cannot yet be made from the tree.
func (n *session) noteMissingOrig(source string) {
	stem := source + "_" + n.state.NewRelease
	if origsIn(n.root+"/..", stem)[""] != "" {
		return
	}
	note := finding.Infof("orig-missing", "a build will need ../%s.orig.tar.*", stem)
	if !files.IsDir(n.state.Upstream) {
		note = note.Remedyf("mk-origtargz makes it from %s", filepath.Base(n.state.Upstream))
	}
	n.notes = append(n.notes, note)
}
