package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/source/dsc"
)

var ftparchive = tool.Tool{Name: "apt-ftparchive", Package: "apt-utils"}

// sourceArchitecture is the architecture of a source package, as in a .changes file.
const sourceArchitecture = "source"

// Package is a source or binary package in a repository.
type Package struct {
	Suite   string `json:"suite"`
	Name    string `json:"name"`
	Version string `json:"version"`
	// Architecture is "source" for a source package.
	Architecture string `json:"architecture"`
}

// entry is a package's paragraph in an index.
type entry struct {
	Package
	source, sourceVersion string
	files                 map[string]string // the SHA-256 checksum of each path in the repository
	text                  string
}

// clashes reports whether apt would take two entries for the same package.
func (e entry) clashes(other entry) bool {
	if e.Name != other.Name || e.Version != other.Version || e.isSource() != other.isSource() {
		return false
	}
	return e.Architecture == other.Architecture || e.Architecture == "all" || other.Architecture == "all"
}

func (e entry) isSource() bool { return e.Architecture == sourceArchitecture }

// readIndex returns nothing if the index does not exist.
func readIndex(codename, path string) ([]entry, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseIndex(codename, path, text)
}

func parseIndex(codename, name string, text []byte) ([]entry, error) {
	var entries []entry
	for paragraph := range strings.SplitSeq(string(text), "\n\n") {
		parsed, err := deb822.Parse(name, []byte(paragraph))
		if err != nil {
			return nil, err
		}
		for _, fields := range parsed.Paragraphs {
			e := newEntry(fields)
			e.Suite, e.text = codename, strings.TrimSpace(paragraph)+"\n\n"
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func newEntry(fields *deb822.Paragraph) entry {
	e := entry{files: map[string]string{}}
	e.Name, e.Version, e.Architecture = fields.Get("Package"), fields.Get("Version"), sourceArchitecture
	e.source, e.sourceVersion = e.Name, e.Version
	if source := strings.Fields(fields.Get("Source")); len(source) > 0 { // NAME, or NAME (VERSION)
		e.source = source[0]
		if len(source) > 1 {
			e.sourceVersion = strings.Trim(source[1], "()")
		}
	}
	if file := fields.Get("Filename"); file != "" {
		e.Architecture, e.files[file] = fields.Get("Architecture"), fields.Get("SHA256")
		return e
	}
	listed, _ := dsc.ParseChecksums(fields.Get("Checksums-Sha256")) // apt-ftparchive has written it
	for _, file := range listed {
		e.files[path.Join(fields.Get("Directory"), file.Name)] = file.SHA256
	}
	return e
}

// scan describes the "packages" or "sources" in a file or directory of the pool.
func (s *suite) scan(ctx context.Context, kind, name string) ([]entry, error) {
	cmd := ftparchive.Command(ctx, kind, name)
	cmd.Dir = s.Dir
	text, err := tool.Output(cmd)
	if err != nil {
		return nil, err
	}
	return parseIndex(s.codename, filepath.Join(s.Dir, name), text)
}

// indexes returns the text of each index, by its path in the suite's directory.
func (s *suite) indexes() map[string][]byte {
	texts := map[string][]byte{sourcesIndex: nil}
	for _, arch := range s.architectures {
		texts[packagesIndex(arch)] = nil
	}
	for _, e := range s.entries {
		if e.isSource() {
			texts[sourcesIndex] = append(texts[sourcesIndex], e.text...)
		}
		for _, arch := range s.architectures {
			if e.Architecture == arch || e.Architecture == "all" {
				texts[packagesIndex(arch)] = append(texts[packagesIndex(arch)], e.text...)
			}
		}
	}
	for _, e := range s.withdrawn {
		texts[withdrawnIndex] = append(texts[withdrawnIndex], e.text...)
	}
	return texts
}

const (
	sourcesIndex = "main/source/Sources"
	// withdrawnIndex is gpudeb's own, and unknown to apt. It remembers the versions that may not be given again.
	withdrawnIndex = "Withdrawn"
)

func packagesIndex(arch string) string { return "main/binary-" + arch + "/Packages" }

// release returns the Release file for the indexes in dir.
func (s *suite) release(ctx context.Context, dir string) ([]byte, error) {
	args := []string{"release", "."}
	for _, setting := range []string{
		"Origin=gpudeb", "Suite=" + s.codename, "Codename=" + s.codename, "Components=main",
		"Architectures=" + strings.Join(s.architectures, " "),
		// Without the patterns, apt-ftparchive would list the old Release file in the new one.
		"Default-Patterns=false", "Patterns::=Packages", "Patterns::=Sources",
	} {
		args = append(args, "-o", "APT::FTPArchive::Release::"+setting)
	}
	cmd := ftparchive.Command(ctx, args...)
	cmd.Dir = dir
	return tool.Output(cmd)
}
