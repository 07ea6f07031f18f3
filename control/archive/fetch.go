package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/decompress"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/redact"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// fetch has apt bring its lists up to date, and stores them with a table of their content.
func (x cachedIndex) fetch(ctx context.Context, renewal bool) error {
	unsigned := x.repository
	unsigned.Keyrings = nil
	apt, err := x.newPrivateApt(ctx, map[string]string{"sources.list": unsigned.line(x.kind) + "\n"})
	if err != nil {
		return err
	}
	defer apt.remove()
	if err := apt.trust(x.repository.Keyrings); err != nil {
		return err
	}
	head, lists := tableHead{Priority: priorityNormal, Stamp: x.stamp()}, apt.path("state/lists")
	args := []string{"update", "-q", "--error-on=any", "-o", "pkgCacheFile::Generate=false"}
	if head.Stamp == "" { // in a repository on this machine, apt would overlook a change within the same second
		x.options.Progress.Stepf("fetching the package indexes")
		if renewal {
			args = append(args, "-o", "Acquire::Retries=0")
			_ = files.CopyTree(ctx, x.path("lists"), lists, nil) // apt fetches only what it lacks
		}
	}
	_, err = apt.run(ctx, "apt-get", args...)
	if failure, failed := errors.AsType[*tool.Failure](err); failed {
		head.Absent = isAbsent(failure.Stderr, lists)
		if !head.Absent || !x.repository.Optional {
			return x.explain(failure.Stderr, head.Absent)
		}
	} else if err != nil {
		return err
	}
	if err := x.writeTable(head, lists, apt.path("state/table")); err != nil {
		return fmt.Errorf("the index of %s: %w", x.repository, err)
	}
	// For whoever wonders what an entry of the cache is.
	origin := redact.Text(x.repository.line(x.kind)) + "\n"
	if err := os.WriteFile(apt.path("state/sources.list"), []byte(origin), 0o644); err != nil {
		return err
	}
	return x.cache.Store(ctx, cache.Indexes, x.name, apt.path("state"))
}

// isAbsent tells a suite that the mirror lacks from other failures. Where a repository is trusted as it is, apt does
// not insist on a Release file, and misses the indexes instead.
func isAbsent(stderr, lists string) bool {
	releases, _ := fs.Glob(os.DirFS(lists), "*Release")
	return containsAny(stderr, "a Release file") || len(releases) == 0 && containsAny(stderr, "404  ", "File not found")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func (x cachedIndex) explain(stderr string, absent bool) error {
	remedy := "check the address and the network, or choose another mirror with --mirror"
	switch {
	case containsAny(stderr, "SHA1 is not considered secure"):
		remedy = "the repository's key relies on SHA-1, which this machine's apt refuses; use a repository with a " +
			"newer key,\n  or set APT_SEQUOIA_CRYPTO_POLICY to a copy of /usr/share/apt/default-sequoia.config " +
			"with a later date for sha1"
	case containsAny(stderr, "is not signed", "NO_PUBKEY"):
		remedy = "install a current debian-archive-keyring or ubuntu-keyring, " +
			"or give the repository's key with --extra-repository-key FILE"
	case absent:
		return fmt.Errorf("there is no repository at %s\n  check the address and the suite; "+
			"one with no Release file needs [trusted=yes] before its address", x.repository)
	}
	return fmt.Errorf("cannot fetch the index of %s%s\n  %s", x.repository, aptComplaints(stderr), remedy)
}

// aptComplaints returns the first of apt's errors and warnings, each on an indented line of its own.
func aptComplaints(stderr string) string {
	const shown = 3
	var complaints []string
	for line := range strings.Lines(stderr) {
		level, text, _ := strings.Cut(line, ": ")
		if (level == "E" || level == "W") && !plaintext.HasAnyPrefix(text, "Some index files", "Skipping") {
			complaints = append(complaints, "\n  apt: "+strings.TrimSpace(text))
		}
	}
	complaints = slices.Compact(complaints)
	return strings.Join(complaints[:min(len(complaints), shown)], "")
}

// writeTable makes a table of the lists that apt has verified.
func (x cachedIndex) writeTable(head tableHead, lists, to string) error {
	entries, err := os.ReadDir(lists)
	if err != nil {
		return err
	}
	x.tabling.Lock()
	defer x.tabling.Unlock()
	var builder tableBuilder
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(lists, entry.Name())
		switch last := name[strings.LastIndexByte(name, '_')+1:]; {
		case head.Absent || strings.HasSuffix(last, ".diff"):
		case last == "Release" || last == "InRelease":
			head.Priority = releasePriority(path)
		case plaintext.HasAnyPrefix(last, "Packages", "Sources"):
			if err := builder.readFile(path); err != nil {
				return err
			}
		}
	}
	return builder.table(head).save(to)
}

func (b *tableBuilder) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := decompress.Reader(path, file)
	if err != nil {
		return err
	}
	defer text.Close()
	return b.read(text)
}

func releasePriority(path string) int {
	text, _ := os.ReadFile(path)
	switch release := deb822.Stanza(text); {
	case release.Get("NotAutomatic") != "yes":
		return priorityNormal
	case release.Get("ButAutomaticUpgrades") == "yes":
		return priorityBackports
	}
	return priorityExperimental
}
