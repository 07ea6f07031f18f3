package rebase

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/memo"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/carry"
	"github.com/gpudeb/gpudeb/patches/dep3"
)

// leads is what a search of the commits that led to the new release has found.
type leads struct {
	Tagged  bool              // they lead to the release's tag, and not merely to HEAD
	ByPatch map[string][]lead // the likeliest first
}

// lead is a commit that a patch's header names.
type lead struct {
	ID, RevertedBy string
	BySubject      bool // and not by its id
}

// commitLog is those commits.
type commitLog struct {
	commits   []*commit // the newest first
	bySubject map[string][]*commit
	byID      map[string][]*commit // by the start of their own id, and of any that they were cherry-picked from
	reverts   []*commit
}

var commitIDs = memo.Regexp(`\b[0-9a-f]{7,64}\b`)

// shortID is the length of the shortest commit id that is believed.
const shortID = 7

// searchHistory searches the history that was asked for or else, if the tree's own repository has the release, that.
func (n *session) searchHistory(ctx context.Context) (*leads, error) {
	found := &leads{ByPatch: map[string][]lead{}}
	if n.state.History == "" && n.checkout == nil {
		return found, nil
	}
	commits, err := n.readHistory(ctx, found)
	if err != nil && n.state.History != "" {
		return nil, err
	}
	log := indexLog(commits)
	for _, p := range n.old.patches {
		if likely := log.leadsFor(p.patch().Header); likely != nil {
			found.ByPatch[p.Name] = likely
		}
	}
	return found, ctx.Err()
}

func (n *session) readHistory(ctx context.Context, found *leads) ([]*commit, error) {
	st, own := n.state, n.state.History == ""
	repo := git.Repo(cmp.Or(st.History, n.home))
	list, err := repo.Output(ctx, "tag", "--list", "--no-column")
	if err != nil {
		return nil, err
	}
	tags := strings.Fields(string(list))
	revision, base := "HEAD", ""
	switch tag := findTag(tags, st.NewRelease); {
	case tag != "":
		revision, found.Tagged = "refs/tags/"+tag, true
	case own && st.Merged != nil:
		revision, base, found.Tagged = st.Merged.New, st.Merged.Old, true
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
	return readLog(ctx, repo, revision, base)
}

func indexLog(commits []*commit) *commitLog {
	h := &commitLog{commits: commits, bySubject: map[string][]*commit{}, byID: map[string][]*commit{}}
	for _, c := range h.commits {
		key := subjectKey(c.subject)
		h.bySubject[key] = append(h.bySubject[key], c)
		for _, id := range append(pickedFrom(c.body), c.id) {
			h.byID[id[:shortID]] = append(h.byID[id[:shortID]], c)
		}
		if strings.Contains(key, "revert") || strings.Contains(c.body, "This reverts") {
			h.reverts = append(h.reverts, c)
		}
	}
	return h
}

func subjectKey(subject string) string {
	return strings.TrimSuffix(strings.ToLower(plaintext.OneLine(dep3.CleanSubject(subject))), ".")
}

// pickedFrom returns the ids that a commit message names as its own original.
func pickedFrom(message string) (ids []string) {
	if !strings.Contains(message, "picked from") && !strings.Contains(message, " upstream") {
		return nil
	}
	for line := range strings.Lines(message) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "(cherry picked from commit ") ||
			strings.HasPrefix(line, "commit ") && strings.HasSuffix(line, " upstream.") {
			ids = append(ids, commitIDs().FindAllString(line, 1)...)
		}
	}
	return ids
}

// leadsFor returns the commits that a patch's header says that it is, by id and then by subject.
func (h *commitLog) leadsFor(header []byte) (found []lead) {
	const mostTried = 8
	add := func(c *commit, bySubject bool) {
		if len(found) < mostTried {
			found = append(found, lead{c.id, h.revertOf(c), bySubject})
		}
	}
	fields := dep3.Parse(header)
	claims := slices.Concat(fields.All(dep3.Origin), fields.All(dep3.AppliedUpstream))
	if first, _, _ := bytes.Cut(header, []byte("\n")); plaintext.HasAnyPrefix(first, "From ", "commit ") {
		claims = append(claims, string(first))
	}
	for _, id := range append(commitIDs().FindAllString(strings.Join(claims, " "), -1), pickedFrom(string(header))...) {
		for _, c := range h.byID[id[:shortID]] {
			if strings.HasPrefix(c.id, id) || strings.Contains(c.body, id) {
				add(c, false)
			}
		}
	}
	if summary, _ := fields.Description(); summary != "" {
		for _, c := range h.bySubject[subjectKey(summary)] {
			add(c, true)
		}
	}
	return found
}

// history follows the leads into upstream's repository.
type history struct {
	*leads
	ctx     context.Context // for git
	repo    git.Repo
	release patches.Tree
}

// sighting is a commit that a patch is, or was made from.
type sighting struct {
	lead
	inRelease bool
	proven    bool     // it is in the release, and its files have all that the patch changes
	missing   []string // the changes that its files lack
}

// find returns the best sighting of a patch, or nil. A header only says where to look: the commit's files decide.
func (h *history) find(p oldPatch) (best *sighting, err error) {
	const leastShare = 0.5
	for _, c := range h.ByPatch[p.Name] {
		there, err := carry.Onto(p.changes, h.repo.Tree(h.ctx, c.ID), carry.Options{})
		if err != nil {
			return nil, err
		}
		if c.BySubject && there.Share < leastShare {
			continue // another commit of that name
		}
		s := &sighting{lead: c, missing: there.Missing}
		s.inRelease, err = h.isRelease(p)
		if err != nil {
			return nil, err
		}
		s.proven = s.inRelease && (there.State == carry.Present || there.State == carry.Likely && len(there.Missing) == 0)
		if s.proven && s.RevertedBy == "" {
			return s, nil
		}
		if best == nil || s.RevertedBy != "" {
			best = s
		}
	}
	return best, nil
}

// isRelease reports whether the history ends at the release, as far as a patch's files go.
func (h *history) isRelease(p oldPatch) (bool, error) {
	if h.Tagged {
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

// revertOf returns a later commit that reverts c and has not been reverted itself, or "".
func (h *commitLog) revertOf(c *commit) string {
	for _, r := range h.reverts {
		names := strings.Contains(r.subject+r.body, c.id[:shortID]) ||
			subjectKey(r.subject) == subjectKey(`Revert "`+c.subject+`"`)
		if names && slices.Index(h.commits, r) < slices.Index(h.commits, c) && h.revertOf(r) == "" {
			return r.id
		}
	}
	return ""
}
