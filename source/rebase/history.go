package rebase

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/carry"
	"github.com/gpudeb/gpudeb/patches/dep3"
)

// history is the commits that led to the new release. A nil history has none.
type history struct {
	ctx     context.Context // for git
	repo    git.Repo
	commits []*commit // the newest first
	tagged  bool      // they lead to the release's tag, and not merely to HEAD
	release patches.Tree

	bySubject map[string][]*commit
	byID      map[string][]*commit // by the start of their own id, and of any that they were cherry-picked from
	reverts   []*commit
	ids       *regexp.Regexp
}

// shortID is the length of the shortest commit id that is believed.
const shortID = 7

// readHistory reads the history that was asked for or else, if the tree's own repository has the release, that one's.
func (n *session) readHistory(ctx context.Context, release patches.Tree) (*history, error) {
	if n.state.History != "" {
		return n.historyIn(ctx, git.Repo(n.state.History), release)
	}
	if n.checkout == nil {
		return nil, nil
	}
	h, _ := n.historyIn(ctx, git.Repo(n.home), release)
	return h, ctx.Err()
}

func (n *session) historyIn(ctx context.Context, repo git.Repo, release patches.Tree) (*history, error) {
	st, own := n.state, n.state.History == ""
	list, err := repo.Output(ctx, "tag", "--list", "--no-column")
	if err != nil {
		return nil, err
	}
	h := &history{
		ctx: ctx, repo: repo, release: release, bySubject: map[string][]*commit{}, byID: map[string][]*commit{},
		ids: regexp.MustCompile(`\b[0-9a-f]{7,64}\b`),
	}
	tags := strings.Fields(string(list))
	revision, base := "HEAD", ""
	switch tag := findTag(tags, st.NewRelease); {
	case tag != "":
		revision, h.tagged = "refs/tags/"+tag, true
	case own && st.Merged != nil:
		revision, base, h.tagged = st.Merged.New, st.Merged.Old, true
	case own:
		return nil, nil
	case len(st.Patches) == 0:
		note := finding.Warnf("release-not-tagged", "%s has no tag for the new release, so its HEAD is used", repo)
		note = note.Remedyf("a commit then proves a patch only if HEAD and the release agree on the patch's files")
		n.notes = append(n.notes, note)
	}
	if tag := findTag(tags, st.OldRelease); tag != "" {
		base = "refs/tags/" + tag
	}
	h.commits, err = readLog(ctx, repo, revision, base)
	if err != nil {
		return nil, err
	}
	for _, c := range h.commits {
		key := subjectKey(c.subject)
		h.bySubject[key] = append(h.bySubject[key], c)
		for _, id := range append(h.pickedFrom(c.body), c.id) {
			h.byID[id[:shortID]] = append(h.byID[id[:shortID]], c)
		}
		if strings.Contains(key, "revert") || strings.Contains(c.body, "This reverts") {
			h.reverts = append(h.reverts, c)
		}
	}
	return h, nil
}

func subjectKey(subject string) string {
	return strings.TrimSuffix(strings.ToLower(plaintext.OneLine(dep3.CleanSubject(subject))), ".")
}

// pickedFrom returns the ids that a commit message names as its own original.
func (h *history) pickedFrom(message string) (ids []string) {
	if !strings.Contains(message, "picked from") && !strings.Contains(message, " upstream") {
		return nil
	}
	for line := range strings.Lines(message) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "(cherry picked from commit ") ||
			strings.HasPrefix(line, "commit ") && strings.HasSuffix(line, " upstream.") {
			ids = append(ids, h.ids.FindAllString(line, 1)...)
		}
	}
	return ids
}

// candidates returns the commits that a patch's header says that it is, by id and then by subject.
func (h *history) candidates(header []byte) (byID, bySubject []*commit) {
	fields := dep3.Parse(header)
	claims := slices.Concat(fields.All(dep3.Origin), fields.All(dep3.AppliedUpstream))
	if first, _, _ := bytes.Cut(header, []byte("\n")); plaintext.HasAnyPrefix(first, "From ", "commit ") {
		claims = append(claims, string(first))
	}
	for _, id := range append(h.ids.FindAllString(strings.Join(claims, " "), -1), h.pickedFrom(string(header))...) {
		for _, c := range h.byID[id[:shortID]] {
			if strings.HasPrefix(c.id, id) || strings.Contains(c.body, id) {
				byID = append(byID, c)
			}
		}
	}
	if summary, _ := fields.Description(); summary != "" {
		bySubject = h.bySubject[subjectKey(summary)]
	}
	return byID, bySubject
}

// sighting is a commit that a patch is, or was made from.
type sighting struct {
	*commit
	inRelease  bool
	proven     bool     // it is in the release, and its files have all that the patch changes
	missing    []string // the changes that its files lack
	revertedBy *commit
}

// find returns the best sighting of a patch, or nil. A header only says where to look: the commit's files decide.
func (h *history) find(p oldPatch) (best *sighting, err error) {
	const mostTried, leastShare = 8, 0.5
	if h == nil {
		return nil, nil
	}
	byID, bySubject := h.candidates(p.patch.Header)
	all := slices.Concat(byID, bySubject)
	for i, c := range all[:min(mostTried, len(all))] {
		there, err := carry.Onto(p.changes, h.repo.Tree(h.ctx, c.id), carry.Options{})
		if err != nil {
			return nil, err
		}
		if i >= len(byID) && there.Share < leastShare {
			continue // another commit of that name
		}
		s := &sighting{commit: c, missing: there.Missing, revertedBy: h.revertOf(c)}
		s.inRelease, err = h.isRelease(p)
		if err != nil {
			return nil, err
		}
		s.proven = s.inRelease && (there.State == carry.Present || there.State == carry.Likely && len(there.Missing) == 0)
		if s.proven && s.revertedBy == nil {
			return s, nil
		}
		if best == nil || s.revertedBy != nil {
			best = s
		}
	}
	return best, nil
}

// isRelease reports whether the history ends at the release, as far as a patch's files go.
func (h *history) isRelease(p oldPatch) (bool, error) {
	if h.tagged {
		return true, nil
	}
	for _, c := range p.changes {
		released, err := h.release.Read(c.Name)
		if err != nil {
			return false, err
		}
		head, err := h.repo.Tree(h.ctx, "HEAD").Read(c.Name)
		if err != nil || !bytes.Equal(released.Content(), head.Content()) {
			return false, err
		}
	}
	return true, nil
}

// revertOf returns a later commit that reverts c and has not been reverted itself, or nil.
func (h *history) revertOf(c *commit) *commit {
	for _, r := range h.reverts {
		names := strings.Contains(r.subject+r.body, c.id[:shortID]) ||
			subjectKey(r.subject) == subjectKey(`Revert "`+c.subject+`"`)
		if names && slices.Index(h.commits, r) < slices.Index(h.commits, c) && h.revertOf(r) == nil {
			return r
		}
	}
	return nil
}
