package repo

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/internal/tool"
)

var ftparchive = tool.Tool{Name: "apt-ftparchive", Package: "apt-utils"}

// index rewrites a suite's indexes from its pool. apt-ftparchive's databases spare it reading old files again.
func (r Repository) index(ctx context.Context, codename, architecture string) error {
	dist, pool := filepath.Join("dists", codename), filepath.Join("pool", codename)
	architectures := r.architectures(dist, architecture)
	indexes := map[string][]string{"main/source/Sources": {"--db", ".sources-" + codename + ".db", "sources", pool}}
	for _, arch := range architectures {
		indexes["main/binary-"+arch+"/Packages"] = []string{"--db", ".packages-" + codename + ".db", "--arch", arch, "packages", pool}
	}
	for _, name := range slices.Sorted(maps.Keys(indexes)) {
		if _, err := r.generate(ctx, filepath.Join(dist, name), indexes[name]...); err != nil {
			return err
		}
	}

	// Without the patterns, apt-ftparchive would list the old Release file in the new one.
	args := []string{"release", dist}
	for _, setting := range []string{
		"Origin=gpudeb", "Suite=" + codename, "Codename=" + codename, "Components=main", "Architectures=" + strings.Join(architectures, " "),
		"Default-Patterns=false", "Patterns::=Packages", "Patterns::=Sources",
	} {
		args = append(args, "-o", "APT::FTPArchive::Release::"+setting)
	}
	release, err := r.generate(ctx, filepath.Join(dist, "Release"), args...)
	if err != nil || r.Key == "" {
		return err
	}
	sign := tool.Gpg.Command(ctx, "--local-user", r.Key, "--clearsign")
	sign.Stdin = bytes.NewReader(release)
	signed, err := tool.Output(sign)
	if err != nil {
		return err
	}
	return r.write(filepath.Join(dist, "InRelease"), signed)
}

// architectures lists those that a suite has already, and the new one.
func (r Repository) architectures(dist, added string) []string {
	architectures := []string{added}
	entries, _ := os.ReadDir(filepath.Join(r.Dir, dist, "main")) // a new suite has none
	for _, entry := range entries {
		if arch, ok := strings.CutPrefix(entry.Name(), "binary-"); ok {
			architectures = append(architectures, arch)
		}
	}
	slices.Sort(architectures)
	return slices.Compact(architectures)
}

func (r Repository) generate(ctx context.Context, name string, args ...string) ([]byte, error) {
	cmd := ftparchive.Command(ctx, args...)
	cmd.Dir = r.Dir
	text, err := tool.Output(cmd)
	if err != nil {
		return nil, err
	}
	return text, r.write(name, text)
}

func (r Repository) write(name string, data []byte) error {
	path := filepath.Join(r.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
