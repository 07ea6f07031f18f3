package source

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/source/checkout"
	"github.com/gpudeb/gpudeb/source/dsc"
)

var (
	dpkgSource     = tool.Tool{Name: "dpkg-source", Package: "dpkg-dev"}
	dpkgGenchanges = tool.Tool{Name: "dpkg-genchanges", Package: "dpkg-dev"}
)

// Written is the paths of a source package.
type Written struct {
	Dsc     string `json:"dsc"`
	Changes string `json:"changes"`
	// Files has them all: the tarballs, then the .dsc, then the _source.changes.
	Files []string `json:"files"`
}

// Write makes a cell's source package and its _source.changes in dir, which it creates if need be.
// Equal inputs give equal bytes. What Check would report as an error is a finding.
func (p *Package) Write(ctx context.Context, spec Spec, dir string) (Written, error) {
	spec.Version, spec.Distribution = cmp.Or(spec.Version, p.Version), cmp.Or(spec.Distribution, spec.Suite.Codename)
	c, err := p.check(ctx, spec)
	if err != nil {
		return Written{}, err
	}
	name := spec.Flavour.Variant.Source
	w := writer{Package: p, spec: spec, stem: dsc.Stem(name, spec.Version), treeName: dsc.TreeName(name, p.Version)}
	w.debian, w.date, err = p.stamp(ctx, c.cell, spec)
	if err != nil {
		return Written{}, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return Written{}, err
	}
	w.scratch, err = os.MkdirTemp(dir, scratchPrefix)
	if err != nil {
		return Written{}, err
	}
	defer os.RemoveAll(w.scratch)
	if err := w.pack(ctx); err != nil {
		return Written{}, err
	}
	return w.deliver(dir)
}

const scratchPrefix, changesEnding = ".source-", "_source.changes"

// writer makes the package in a scratch directory, so that a failure leaves nothing half written.
type writer struct {
	*Package
	spec     Spec
	debian   control.Files
	date     time.Time
	scratch  string
	stem     string // begins the name of each file that belongs to this revision
	treeName string // the directory, in scratch, that dpkg's tools read
}

func (w writer) pack(ctx context.Context) error {
	origs, err := w.fetchOrigs(ctx)
	if err != nil {
		return err
	}
	var names []string
	for i, o := range origs {
		names = append(names, w.origStem(w.spec.Flavour.Variant.Source)+o.Suffix())
		if err := files.Copy(o.path, filepath.Join(w.scratch, names[i]), 0o644); err != nil {
			return err
		}
	}
	if w.Format == FormatQuilt {
		err = w.packQuilt(ctx, names)
	} else {
		err = w.packTree(ctx, len(origs) > 0)
	}
	if err != nil {
		return err
	}
	args := []string{"--build=source", "-sd", "-DDistribution=" + w.spec.Distribution, "-O../" + w.stem + changesEnding}
	if w.spec.WithOrig {
		args[1] = "-sa"
	}
	if w.spec.Since != "" {
		args = append(args, "-v"+w.spec.Since)
	}
	return runDpkg(ctx, dpkgGenchanges, filepath.Join(w.scratch, w.treeName), w.date, args...)
}

// packQuilt writes the debian tarball, and has dpkg-source describe it. The custom format makes that take the files
// as they are; its own 3.0 (quilt) would unpack and patch all of upstream, only to learn what Check knows.
func (w writer) packQuilt(ctx context.Context, origs []string) error {
	debianTarball := w.stem + ".debian.tar.xz"
	err := writeTarball(ctx, filepath.Join(w.scratch, debianTarball), w.debian, w.emptyDirsOf(w.spec), w.date)
	if err != nil {
		return err
	}
	described := patches.MapTree{}
	for _, name := range []string{controlFile, changelogFile, "debian/tests/control"} {
		described[name] = w.debian.Follow(name)
	}
	if err := checkout.WriteFiles(filepath.Join(w.scratch, w.treeName), described); err != nil {
		return err
	}
	args := []string{"--format=3.0 (custom)", "--target-format=" + FormatQuilt, "--build", w.treeName}
	return runDpkg(ctx, dpkgSource, w.scratch, w.date, slices.Concat(args, origs, []string{debianTarball})...)
}

// deliver moves the files into dir, each after those that it lists.
func (w writer) deliver(dir string) (Written, error) {
	entries, err := os.ReadDir(w.scratch)
	if err != nil {
		return Written{}, err
	}
	last := []string{w.stem + ".dsc", w.stem + changesEnding}
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && !slices.Contains(last, entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	written := Written{Dsc: filepath.Join(dir, last[0]), Changes: filepath.Join(dir, last[1])}
	for _, name := range append(names, last...) {
		written.Files = append(written.Files, filepath.Join(dir, name))
		if err := os.Rename(filepath.Join(w.scratch, name), filepath.Join(dir, name)); err != nil {
			return Written{}, err
		}
	}
	return written, nil
}

// runDpkg runs one of dpkg's tools, unaffected by the variables that would change its output.
// Its refusal is a finding: the tools only fail over what the packaging says.
func runDpkg(ctx context.Context, program tool.Tool, dir string, date time.Time, args ...string) error {
	cmd := program.Command(ctx, args...)
	cmd.Dir = dir
	cmd.Env = append(withoutPackingSettings(cmd.Env), "SOURCE_DATE_EPOCH="+strconv.FormatInt(max(date.Unix(), 1), 10))
	_, err := tool.Output(cmd)
	failure, failed := errors.AsType[*tool.Failure](err)
	if failed && ctx.Err() == nil && !strings.Contains(failure.Stderr, "No space left") {
		return finding.Errorf("dpkg-refuses", "%v", failure)
	}
	return err
}

func withoutPackingSettings(environment []string) []string {
	return slices.DeleteFunc(environment, func(setting string) bool {
		return plaintext.HasAnyPrefix(setting, "XZ_", "GZIP=", "BZIP2=", "TAR_OPTIONS=", "DEB_BUILD_PROFILES=")
	})
}
