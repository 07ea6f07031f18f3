package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/decompress"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// fetch has apt update its lists, and makes a table of them.
func (x cachedIndex) fetch(ctx context.Context, renewal bool) (*table, error) {
	head := tableHead{Priority: priorityNormal, Stamp: x.stamp()}
	if head.Stamp != "" { // apt would overlook a change within the same second
		_ = os.RemoveAll(x.path("lists"))
	} else {
		x.client.options.Progress.Stepf("fetching the package indexes")
	}
	entry := x.repository
	entry.Keyrings = nil
	apt, err := x.client.newPrivateApt(x.dir, entry.line(string(x.kind)))
	if err == nil {
		err = apt.trust(x.repository.Keyrings)
	}
	if err != nil {
		return nil, err
	}
	args := []string{"update", "-q", "--error-on=any", "-o", "pkgCacheFile::Generate=false"}
	if renewal {
		args = append(args, "-o", "Acquire::Retries=0")
	}
	_, err = tool.Output(apt.command(ctx, "apt-get", args...))
	if failure, failed := errors.AsType[*tool.Failure](err); failed {
		if head.Absent = x.isAbsent(failure.Stderr); head.Absent && x.repository.Optional {
			return new(tableBuilder).table(head), nil
		}
		return nil, x.explain(failure.Stderr)
	} else if err != nil {
		return nil, err
	}
	return x.readLists(head)
}

// isAbsent tells a suite that the mirror lacks from other failures. Where a repository is trusted as it is, apt does
// not insist on a Release file, and misses the indexes instead.
func (x cachedIndex) isAbsent(stderr string) bool {
	entries, _ := os.ReadDir(x.path("lists"))
	hasRelease := slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasSuffix(entry.Name(), "Release") })
	return strings.Contains(stderr, "a Release file") ||
		!hasRelease && (strings.Contains(stderr, "404  ") || strings.Contains(stderr, "File not found"))
}

func (x cachedIndex) explain(stderr string) error {
	remedy := "check the address and the network, or choose another mirror with --mirror"
	switch {
	case strings.Contains(stderr, "is not signed") || strings.Contains(stderr, "NO_PUBKEY"):
		remedy = "install a current debian-archive-keyring or ubuntu-keyring, or give the repository's key with --extra-repository-key FILE"
	case x.isAbsent(stderr):
		return fmt.Errorf("there is no repository at %s\n  check the address and the suite; one with no Release file needs [trusted=yes] before its address",
			x.repository)
	}
	return fmt.Errorf("cannot fetch the index of %s%s\n  %s", x.repository, aptComplaints(stderr), remedy)
}

// aptComplaints returns the first of apt's errors and warnings, each on an indented line of its own.
func aptComplaints(stderr string) string {
	const shown = 3
	var complaints []string
	for line := range strings.Lines(stderr) {
		level, text, _ := strings.Cut(line, ": ")
		if noise := strings.HasPrefix(text, "Some index files") || strings.HasPrefix(text, "Skipping"); (level == "E" || level == "W") && !noise {
			complaints = append(complaints, "\n  apt: "+strings.TrimSpace(text))
		}
	}
	complaints = slices.Compact(complaints)
	return strings.Join(complaints[:min(len(complaints), shown)], "")
}

// readLists makes a table of the files that apt has verified.
func (x cachedIndex) readLists(head tableHead) (*table, error) {
	entries, err := os.ReadDir(x.path("lists"))
	if err != nil {
		return nil, err
	}
	x.client.tabling.Lock()
	defer x.client.tabling.Unlock()
	var builder tableBuilder
	for _, entry := range entries {
		name, path := entry.Name(), x.path("lists/"+entry.Name())
		switch last := name[strings.LastIndexByte(name, '_')+1:]; {
		case last == "Release" || last == "InRelease":
			head.Priority = releasePriority(path)
		case last == "Packages.diff" || last == "Sources.diff":
		case strings.HasPrefix(last, "Packages") || strings.HasPrefix(last, "Sources"):
			if err := builder.readFile(path, x.component(name)); err != nil {
				return nil, fmt.Errorf("the index of %s: %w", x.repository, err)
			}
		}
	}
	return builder.table(head), nil
}

func (x cachedIndex) component(listName string) string {
	at := slices.IndexFunc(x.repository.Components, func(component string) bool {
		return strings.Contains(listName, "_"+component+"_binary-") || strings.Contains(listName, "_"+component+"_source_")
	})
	if at < 0 {
		return ""
	}
	return x.repository.Components[at]
}

func (b *tableBuilder) readFile(path, component string) error {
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
	return b.read(text, component)
}

func releasePriority(path string) int {
	text, _ := os.ReadFile(path)
	switch release := stanza(text); {
	case release.get("NotAutomatic") != "yes":
		return priorityNormal
	case release.get("ButAutomaticUpgrades") == "yes":
		return priorityBackports
	}
	return priorityExperimental
}
