package ingest

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// diffOptions make git's output the same whatever the user's configuration.
var diffOptions = []string{
	"--patch", "--unified=3", "--inter-hunk-context=0", "--root", "--full-index", "--find-renames",
	"--src-prefix=a/", "--dst-prefix=b/", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative",
	"--no-notes", "--no-show-signature", "--submodule=short", "--ignore-submodules=none", "--encoding=UTF-8",
}

// readGit reads one commit, or the commits of a range without its merges. A merge counts against its first parent.
func readGit(ctx context.Context, repo git.Repo, revision string) (*Found, error) {
	selection := []string{"--max-count=1", "--diff-merges=first-parent"}
	if strings.Contains(revision, "..") {
		selection = []string{"--reverse", "--topo-order", "--no-merges", "--max-count=" + strconv.Itoa(MaxChanges+1)}
	}
	boundary := rand.Text()
	format := "--format=" + boundary + "%H %P%n%an <%ae>%n%aI%n%s%n%b" + boundary
	log, err := repo.Output(ctx, slices.Concat([]string{"-c", "diff.suppressBlankEmpty=false", "log", format},
		diffOptions, selection, []string{"--end-of-options", revision, "--"})...)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", revision, err)
	}
	found, project := &Found{}, projectOf(ctx, repo)
	for record := range slices.Chunk(bytes.Split(log, []byte(boundary))[1:], 2) {
		facts := strings.SplitN(string(record[0]), "\n", 5)
		id, parents, _ := strings.Cut(facts[0], " ")
		if parents == "" && hasParent(ctx, repo, id) {
			return nil, finding.Errorf("shallow-clone", "the clone is shallow, and lacks the parent of commit %.12s", id).
				At(string(repo), 0).Remedyf("deepen it with git fetch --deepen=N, or git fetch --unshallow")
		}
		c := &Change{
			Source: "commit " + id[:12], Commit: id, Author: facts[1], Date: parseDate(facts[2]),
			Subject: facts[3], Body: strings.TrimSpace(facts[4]),
			Diff: bytes.TrimLeft(record[1], "\n"), Exact: true, Parent: repo.Tree(ctx, id+"^"),
		}
		if project != "" {
			c.Project, c.URL = project, project+"/commit/"+c.Commit
		}
		if len(c.Diff) == 0 {
			found.passOver("empty-commit", c.Source, c.Subject, "changes nothing")
		} else {
			found.Changes = append(found.Changes, c)
		}
	}
	if strings.Contains(revision, "..") {
		merges, err := repo.Output(ctx, "log", "--merges", "--no-show-signature", "--format=%h %s", "--end-of-options",
			revision, "--")
		if err != nil {
			return nil, err
		}
		for merge := range strings.Lines(string(merges)) {
			id, subject, _ := strings.Cut(strings.TrimSpace(merge), " ")
			found.passOver("merge-commit", "commit "+id, subject, "is a merge")
		}
	}
	if len(found.Changes) == 0 {
		return nil, finding.Errorf(tagNoPatch, "%s changes nothing in %s", revision, repo).
			Remedyf("a range is written OLDER..NEWER")
	}
	return found, found.check(revision, nil)
}

// hasParent reads the commit itself, since git log hides the parents that a shallow clone lacks.
func hasParent(ctx context.Context, repo git.Repo, id string) bool {
	commit, _ := repo.Output(ctx, "cat-file", "commit", id)
	header, _, _ := bytes.Cut(commit, []byte("\n\n"))
	return bytes.Contains(header, []byte("\nparent "))
}

// projectOf returns the web address of the repository's upstream or origin, if that is GitHub or a GitLab.
func projectOf(ctx context.Context, repo git.Repo) string {
	out, _ := repo.Output(ctx, "config", "--get-regexp", `^remote\.(upstream|origin)\.url$`)
	remote := ""
	for line := range strings.Lines(string(out)) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), " "); remote == "" || key == "remote.upstream.url" {
			remote = value
		}
	}
	if !strings.Contains(remote, "://") {
		remote = "ssh://" + strings.Replace(remote, ":", "/", 1)
	}
	address, err := url.Parse(remote)
	if err != nil {
		return ""
	}
	project := "https://" + address.Hostname() + strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), ".git")
	switch host := address.Hostname(); {
	case host == "github.com":
		return project
	case plaintext.HasAnyPrefix(host, "gitlab.", "salsa."):
		return project + "/-"
	}
	return ""
}
