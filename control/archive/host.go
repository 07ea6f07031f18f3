package archive

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// hostApt is what this machine's apt is set up with.
type hostApt struct {
	settings map[string]string // by lower-case name
	acquire  string            // the Acquire:: settings that say how to reach a mirror, as apt.conf text
}

func readHostApt(ctx context.Context) (*hostApt, error) {
	dump, err := tool.Output(tool.Tool{Name: "apt-config", Package: "apt"}.Command(ctx, "dump", "--no-empty"))
	if err != nil {
		return nil, err
	}
	host := &hostApt{settings: map[string]string{}}
	for line := range strings.Lines(string(dump)) {
		name, value, _ := strings.Cut(line, ` "`)
		name = strings.ToLower(name)
		host.settings[name] = strings.TrimSuffix(value, "\";\n")
		if rest, found := strings.CutPrefix(name, "acquire::"); found && carriesOver(rest) {
			host.acquire += line
		}
	}
	return host, nil
}

// carriesOver rejects the Acquire:: settings that choose or store indexes, and those that turn verification off.
func carriesOver(name string) bool {
	return !plaintext.HasAnyPrefix(name,
		"indextargets", "languages", "gzipindexes", "compressiontypes", "changelogs", "snapshots", "cdrom", "allow")
}

// etcPath resolves Dir::Etc::NAME as apt does: a relative value lies under its parent's.
func (h *hostApt) etcPath(name string) string {
	path := h.settings["dir::etc::"+name]
	for _, parent := range []string{"dir::etc", "dir"} {
		if path != "" && !filepath.IsAbs(path) {
			path = filepath.Join(h.settings[parent], path)
		}
	}
	return path
}

// etcFiles lists the single file and the directory of parts that two settings name.
func (h *hostApt) etcFiles(single, parts string, endings ...string) []string {
	var files []string
	if info, err := os.Stat(h.etcPath(single)); err == nil && info.Mode().IsRegular() {
		files = append(files, h.etcPath(single))
	}
	entries, _ := os.ReadDir(h.etcPath(parts))
	for _, entry := range entries {
		if slices.Contains(endings, filepath.Ext(entry.Name())) {
			files = append(files, filepath.Join(h.etcPath(parts), entry.Name()))
		}
	}
	return files
}

// repositories reads the machine's sources. What cannot be read is passed over: it is not ours to report.
// apt-get indextargets cannot serve here: it leaves out Signed-By and Trusted, and takes a third of a second.
func (h *hostApt) repositories() []Repository {
	var all []Repository
	for _, path := range h.etcFiles("sourcelist", "sourceparts", ".list", ".sources") {
		data, _ := os.ReadFile(path)
		if filepath.Ext(path) == ".sources" {
			_ = deb822.Scan(bytes.NewReader(data), func(s deb822.Stanza) error {
				all = append(all, parseSourcesStanza(s)...)
				return nil
			})
			continue
		}
		for line := range strings.Lines(string(data)) {
			if repository, err := parseLine(line); err == nil {
				all = append(all, repository)
			}
		}
	}
	return all
}

func parseSourcesStanza(s deb822.Stanza) []Repository {
	if slices.Contains([]string{"no", "false"}, strings.ToLower(s.Get("Enabled"))) {
		return nil
	}
	entry := Repository{Components: strings.Fields(s.Get("Components"))}
	if keys := s.Get("Signed-By"); strings.HasPrefix(keys, "/") {
		entry.Keyrings = strings.Fields(strings.ReplaceAll(keys, ",", " "))
	}
	for _, option := range []string{"trusted", "check-valid-until", "check-date"} {
		if value := s.Get(option); value != "" {
			entry.Options = append(entry.Options, option+"="+value)
		}
	}
	var all []Repository
	for uri := range strings.FieldsSeq(s.Get("URIs")) {
		for suite := range strings.FieldsSeq(s.Get("Suites")) {
			entry.URI, entry.Suite = strings.TrimRight(uri, "/"), suite
			all = append(all, entry)
		}
	}
	return all
}

// mirrors picks the vendor's own archive and its security archive from the machine's sources. Other people's
// repositories use the same suite names, but have no -updates suite, no other components, or another path.
func (h *hostApt) mirrors(vendor string) (main, security Repository) {
	scores := map[string]int{}
	for _, entry := range h.repositories() {
		suite, err := LookupSuite(entry.Suite)
		if err != nil || suite.Vendor != vendor || !slices.Contains(entry.Components, "main") ||
			strings.HasPrefix(entry.URI, "cdrom:") {
			continue
		}
		entry.Options = slices.DeleteFunc(entry.Options, func(o string) bool { return strings.HasPrefix(o, "arch") })
		if len(entry.Keyrings) == 0 {
			entry.Keyrings = h.etcFiles("trusted", "trustedparts", ".gpg", ".asc")
		}
		if suite.Pocket == "security" {
			if security.URI == "" {
				security = entry
			}
			continue
		}
		score := 1
		for _, sign := range []bool{
			suite.Pocket != "", len(entry.Components) > 1, strings.HasSuffix(entry.URI, "/"+vendor),
			strings.Contains(strings.Join(entry.Keyrings, ","), vendor+"-archive-keyring"),
		} {
			if sign {
				score++
			}
		}
		scores[entry.URI] = max(scores[entry.URI], score)
		if scores[entry.URI] > scores[main.URI] {
			main = entry
		}
	}
	return main, security
}

// followsSid reports whether apt takes its packages from sid: Debian's mirror offers it, and no other is the default.
func (h *hostApt) followsSid() bool {
	isSid := func(name string) bool { return name == "sid" || name == "unstable" }
	if preferred := h.settings["apt::default-release"]; preferred != "" && !isSid(preferred) {
		return false
	}
	main, _ := h.mirrors(Debian)
	return slices.ContainsFunc(h.repositories(), func(r Repository) bool { return r.URI == main.URI && isSid(r.Suite) })
}
