package ingest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/patches"
)

// logOptions make git's output the same whatever the user's configuration.
var logOptions = []string{"--patch", "--unified=3", "--inter-hunk-context=0", "--root", "--full-index", "--find-renames", "--src-prefix=a/", "--dst-prefix=b/",
	"--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--no-notes", "--no-show-signature", "--submodule=short", "--encoding=UTF-8"}

// readGit reads one commit, where a merge counts against its first parent, or the commits of a range without its merges.
func readGit(ctx context.Context, repo, revision string) (*Found, error) {
	project := make(chan string, 1)
	go func() { project <- projectOf(ctx, repo) }()
	boundary := rand.Text()
	args := append([]string{"-C", repo, "-c", "diff.suppressBlankEmpty=false", "log", "--format=" + boundary + "%H%n%an <%ae>%n%aI%n%s%n%b" + boundary}, logOptions...)
	if strings.Contains(revision, "..") {
		args = append(args, "--reverse", "--topo-order", "--no-merges", "--max-count="+strconv.Itoa(MaxChanges+1))
	} else {
		args = append(args, "--max-count=1", "--diff-merges=first-parent")
	}
	log, err := runGit(ctx, revision, append(args, "--end-of-options", revision, "--")...)
	if err != nil {
		return nil, err
	}
	found, home := &Found{}, <-project
	for records := bytes.Split(log, []byte(boundary))[1:]; len(records) >= 2; records = records[2:] {
		facts := strings.SplitN(string(records[0]), "\n", 5)
		c := &Change{Source: "commit " + facts[0][:12], Commit: facts[0], Author: facts[1], Date: parseDate(facts[2]), Subject: facts[3],
			Body: strings.TrimSpace(facts[4]), Diff: bytes.TrimLeft(records[1], "\n"), Exact: true, Parent: commitTree(ctx, repo, facts[0]+"^")}
		if home != "" {
			c.Project, c.URL = home, home+"/commit/"+c.Commit
		}
		if len(c.Diff) == 0 {
			found.Notes = append(found.Notes, finding.Infof("empty-commit", "passed over %q, which changes nothing", c.Subject).At(c.Source, 0))
		} else {
			found.Changes = append(found.Changes, c)
		}
	}
	if len(found.Changes) == 0 {
		return nil, finding.Errorf("no-patch", "%s changes nothing in %s", revision, repo).Remedyf("a range is written OLDER..NEWER")
	}
	return found, found.check(revision, nil)
}

// runGit returns git's output, up to MaxSize.
func runGit(ctx context.Context, name string, args ...string) ([]byte, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := tool.Git.Command(ctx, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	out, err := readBounded(name, stdout)
	if err != nil {
		stop()
	}
	if exit := cmd.Wait(); err == nil && exit != nil {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("git cannot read %s: %s", name, strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: ")))
	}
	return out, err
}

// commitTree reads the files of a commit when they are asked for.
func commitTree(ctx context.Context, repo, commit string) patches.Tree {
	return patches.TreeFunc(func(name string) (*patches.Blob, error) {
		data, err := runGit(ctx, name, "-C", repo, "cat-file", "blob", commit+":"+name)
		if err != nil {
			return nil, ctx.Err() // git has one status for an absent file and for other failures
		}
		return &patches.Blob{Data: data, Mode: 0o644}, nil
	})
}

// projectOf returns the web address of the repository's upstream or origin, if that is GitHub or a GitLab.
func projectOf(ctx context.Context, repo string) string {
	out, _ := tool.Output(tool.Git.Command(ctx, "-C", repo, "config", "--get-regexp", `^remote\.(upstream|origin)\.url$`))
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
	case strings.HasPrefix(host, "gitlab."), strings.HasPrefix(host, "salsa."):
		return project + "/-"
	}
	return ""
}
