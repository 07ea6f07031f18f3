package rebase

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/patches"
)

func git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := tool.Output(tool.Git.Command(ctx, append([]string{"-C", dir}, args...)...))
	return string(out), err
}

// commit is one commit of upstream's history.
type commit struct{ id, subject, body string }

// readLog returns the commits that lead to revision but not to base, which may be "". The newest is first.
func readLog(ctx context.Context, dir, revision, base string) ([]*commit, error) {
	args := []string{"log", "-z", "--topo-order", "--no-merges", "--no-show-signature", "--format=%H%n%s%n%b", revision}
	if base != "" {
		args = append(args, "^"+base)
	}
	log, err := git(ctx, dir, append(args, "--")...)
	var commits []*commit
	for record := range strings.SplitSeq(log, "\x00") {
		if parts := strings.SplitN(record, "\n", 3); len(parts) == 3 {
			commits = append(commits, &commit{parts[0], parts[1], parts[2]})
		}
	}
	return commits, err
}

// findTag returns the shortest of the tags that spells an upstream version, as v1.2, name-1_2 and 1.2 do, or "".
func findTag(tags []string, release string) (found string) {
	parts := regexp.MustCompile(`\d+|[a-z]+`).FindAllString(strings.ToLower(withoutRepacking(release)), -1)
	if len(parts) == 0 {
		return ""
	}
	pattern := `(?i)^(|\D*|.*[-_/]v|.*[a-z]\d*[-_/])` + parts[0]
	for i, part := range parts[1:] {
		if pattern += `[-_.~+]`; parts[i][0] > '9' || part[0] > '9' {
			pattern += "?"
		}
		pattern += part
	}
	spelling := regexp.MustCompile(pattern + "$")
	for _, tag := range tags {
		if spelling.MatchString(tag) && !strings.HasPrefix(tag, "debian/") && (found == "" || len(tag) < len(found)) {
			found = tag
		}
	}
	return found
}

// filesAt returns those of the changed files that a revision has, with the modes that the changes give them.
func filesAt(ctx context.Context, dir, revision string, changes []patches.Change) (patches.MapTree, error) {
	var requests strings.Builder
	for _, c := range changes {
		fmt.Fprintf(&requests, "%s:%s\n", revision, strings.ReplaceAll(c.Name, "\n", "?"))
	}
	cmd := tool.Git.Command(ctx, "-C", dir, "cat-file", "--batch=%(objecttype) %(objectsize)")
	cmd.Stdin = strings.NewReader(requests.String())
	out, err := tool.Output(cmd)
	if err != nil {
		return nil, err
	}
	tree := patches.MapTree{}
	for _, c := range changes {
		heading, rest, _ := bytes.Cut(out, []byte("\n"))
		kind, number, _ := strings.Cut(string(heading), " ")
		size, err := strconv.Atoi(number)
		if out = rest; err != nil || size >= len(rest) {
			continue // it is missing
		}
		if out = rest[size+1:]; kind == "blob" {
			tree[c.Name] = &patches.Blob{Data: rest[:size], Mode: modeOf(c)}
		}
	}
	return tree, nil
}

func modeOf(c patches.Change) fs.FileMode {
	if c.New == nil {
		return 0o644
	}
	return c.New.Mode
}
