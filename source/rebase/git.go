package rebase

import (
	"context"
	"regexp"
	"strings"

	"github.com/gpudeb/gpudeb/internal/git"
)

// commit is one commit of upstream's history.
type commit struct{ id, subject, body string }

// readLog returns the commits that lead to revision but not to base, which may be "". The newest is first.
func readLog(ctx context.Context, repo git.Repo, revision, base string) ([]*commit, error) {
	args := []string{"log", "-z", "--topo-order", "--no-merges", "--no-show-signature", "--format=%H%n%s%n%b", revision}
	if base != "" {
		args = append(args, "^"+base)
	}
	log, err := repo.Output(ctx, append(args, "--")...)
	var commits []*commit
	for record := range strings.SplitSeq(string(log), "\x00") {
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
		pattern += `[-_.~+]`
		if parts[i][0] > '9' || part[0] > '9' {
			pattern += "?"
		}
		pattern += part
	}
	spelling := regexp.MustCompile(pattern + "$")
	for _, tag := range tags {
		if spelling.MatchString(tag) && !strings.Contains(tag, "debian/") && (found == "" || len(tag) < len(found)) {
			found = tag
		}
	}
	return found
}
