package rebase

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/gpudeb/gpudeb/control/changelog"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/source"
	"pault.ag/go/debian/version"
)

// writeChangelog records the rebase, in the newest entry if that is not yet released, and returns the version.
func (n *session) writeChangelog() (string, error) {
	log, err := source.ReadChangelog(n.stack)
	if err != nil {
		return "", err
	}
	top, lines := log.Top(), n.changelogLines()
	if top.Distribution != changelog.Unreleased {
		log, err = log.Record(lines[0], n.Author, cmp.Or(n.Now, time.Now()))
	}
	if was, _ := version.Parse(top.Version); err == nil && was.Version != n.state.NewRelease {
		log, err = log.SetVersion(version.Version{Epoch: was.Epoch, Version: n.state.NewRelease, Revision: "1"}.String())
	}
	if err != nil {
		return "", err
	}
	n.noteMissingOrig()
	return log.Top().Version, source.RecordChanges(n.stack, log, lines, n.Author, n.Now)
}

func (n *session) changelogLines() []string {
	lines := []string{"New upstream release."}
	refreshed := n.exported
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

func (n *session) newStem() string { return n.log.Top().Source + "_" + n.state.NewRelease }

// lacksOrig reports whether a source package cannot yet be made from the tree. gbp makes an orig from its repository.
func (n *session) lacksOrig() bool {
	return n.state.Merged == nil && n.findOrigs(n.newStem())[""] == ""
}

func (n *session) noteMissingOrig() {
	if !n.lacksOrig() {
		return
	}
	note := finding.Infof(finding.TagOrigMissing, "a build will need ../%s.orig.tar.*", n.newStem())
	if !files.IsDir(n.state.Upstream) {
		note = note.Remedyf("mk-origtargz makes it from %s", filepath.Base(n.state.Upstream))
	}
	n.notes = append(n.notes, note)
}
