package archive

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/redact"
)

// Repository is one entry of a sources.list.
type Repository struct {
	// URI may hold a password. Of all that this package returns, only it and Line do.
	URI string
	// Suite is a name under dists/, or the directory of a flat repository, which ends in "/".
	Suite      string
	Components []string
	// Keyrings are the files whose keys may sign the repository.
	Keyrings []string
	// Options are apt's other options, such as "trusted=yes".
	Options []string
	// Optional says that the mirror need not have this suite.
	Optional bool
}

// Line is the repository as a line of sources.list.
func (r Repository) Line() string { return r.line("deb") }

func (r Repository) line(kind string) string {
	words, options := []string{kind}, slices.Clone(r.Options)
	if len(r.Keyrings) > 0 {
		options = append(options, "signed-by="+strings.Join(r.Keyrings, ","))
	}
	if len(options) > 0 {
		words = append(words, "["+strings.Join(options, " ")+"]")
	}
	return strings.Join(slices.Concat(words, []string{r.URI, r.Suite}, r.Components), " ")
}

// String names the repository in messages, without a password that its URI may hold.
func (r Repository) String() string { return redact.Text(r.URI + " " + r.Suite) }

// publicURI is the address without a user's name and password.
func (r Repository) publicURI() string { return redact.UserInfo(r.URI) }

// localDir is the directory that holds the Release file of a repository on this machine, and otherwise empty.
func (r Repository) localDir() string {
	parsed, err := url.Parse(r.URI)
	switch {
	case err != nil || parsed.Scheme != "file" && parsed.Scheme != "copy":
		return ""
	case strings.HasSuffix(r.Suite, "/"):
		return filepath.Join(parsed.Path, r.Suite)
	}
	return filepath.Join(parsed.Path, "dists", r.Suite)
}

// parseLine reads a line of sources.list, whose "deb" may be left out.
func parseLine(line string) (Repository, error) {
	line, _, _ = strings.Cut(line, "#")
	if words := strings.Fields(line); len(words) > 0 && (words[0] == "deb" || words[0] == "deb-src") {
		line = strings.Join(words[1:], " ")
	}
	repository, rest, err := parseLocation(line)
	switch {
	case err != nil:
		return Repository{}, err
	case len(rest) == 0:
		return Repository{}, errors.New("a suite must follow the address")
	case strings.Contains(strings.Join(rest, " "), "@"):
		return Repository{}, errors.New("a space in a password is written as %20")
	case strings.HasSuffix(rest[0], "/") && len(rest) > 1:
		return Repository{}, errors.New(`a suite that ends in "/" has no components`)
	case !strings.HasSuffix(rest[0], "/") && len(rest) == 1:
		return Repository{}, errors.New("a component, such as main, must follow the suite")
	}
	repository.Suite, repository.Components = rest[0], rest[1:]
	return repository, nil
}

// parseLocation reads "[OPTIONS] URI" and returns the words after it.
func parseLocation(text string) (repository Repository, rest []string, err error) {
	if inside, hasOptions := strings.CutPrefix(strings.TrimSpace(text), "["); hasOptions {
		options, after, closed := strings.Cut(inside, "]")
		if !closed {
			return repository, nil, errors.New(`"[" is not closed`)
		}
		for option := range strings.FieldsSeq(options) {
			if keyrings, found := strings.CutPrefix(option, "signed-by=/"); found {
				repository.Keyrings = strings.Split("/"+keyrings, ",")
			} else {
				repository.Options = append(repository.Options, option)
			}
		}
		text = after
	}
	words := strings.Fields(text)
	if len(words) == 0 || !strings.Contains(words[0], ":") {
		return repository, nil, errors.New("expected an address, such as file:/srv/repo")
	}
	repository.URI = strings.TrimRight(words[0], "/")
	if strings.HasSuffix(repository.URI, ":") {
		repository.URI = words[0]
	}
	return repository, words[1:], nil
}

// parseMirror reads the value of --mirror: "[OPTIONS] URI".
func parseMirror(text string) (Repository, error) {
	mirror, rest, err := parseLocation(text)
	if err == nil && len(rest) > 0 {
		err = errors.New("nothing may follow the address")
	}
	if err != nil {
		return mirror, fmt.Errorf("--mirror %q: %w", redact.Text(text), err)
	}
	return mirror, nil
}

// fileURI is the address of a local path.
func fileURI(path string) string { return "file://" + (&url.URL{Path: path}).EscapedPath() }
