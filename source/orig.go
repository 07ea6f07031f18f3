package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// smallDownload is the most that is fetched only to check a package.
const smallDownload = 50_000_000

const tagNoOrig = "orig-missing"

var (
	pristineTar = tool.Tool{Name: "pristine-tar", Package: "pristine-tar"}
)

// orig is an upstream tarball, a component of it, or a signature of either.
type orig struct {
	archive.File        // with a URI if it can be fetched
	suffix       string // what follows NAME_VERSION, such as ".orig-doc.tar.xz"
	path         string // where it is, or will be
}

func (o orig) isSignature() bool { return strings.HasSuffix(o.suffix, ".asc") }

// component is the directory that the tarball is unpacked as, or "" for the main one.
func (o orig) component() string {
	stem, _, _ := strings.Cut(strings.TrimPrefix(o.suffix, ".orig"), ".")
	return strings.TrimPrefix(stem, "-")
}

func (o orig) isHere() bool {
	info, err := os.Stat(o.path)
	return err == nil && info.Size() == o.Size
}

// origSuffix returns the end of an orig's name, from ".orig" on, or "" if name is not one.
func origSuffix(name string) string {
	suffix := name[max(0, strings.LastIndex(name, ".orig")):]
	stem, compression, _ := strings.Cut(strings.TrimSuffix(suffix, ".asc"), ".tar.")
	component, hasComponent := strings.CutPrefix(stem, ".orig-")
	if (stem == ".orig" || hasComponent && component != "" && !strings.ContainsAny(component, "./")) &&
		slices.Contains([]string{"gz", "bz2", "xz"}, compression) {
		return suffix
	}
	return ""
}

// OrigFiles returns the orig tarballs, components and signatures, named as the source package called source has them.
// It fetches none of them. The result is empty for a native package, and where no orig can be found.
func (p *Package) OrigFiles(ctx context.Context, source string) ([]archive.File, error) {
	origs, err := p.knownOrigs(ctx)
	files := make([]archive.File, len(origs))
	for i, o := range origs {
		files[i] = archive.File{Name: source + "_" + p.upstreamVersion() + o.suffix, Size: o.Size, SHA256: o.SHA256}
	}
	return files, err
}

func (p *Package) locateOrigs(ctx context.Context) ([]orig, error) {
	return p.origs.Get("", func() ([]orig, error) {
		origs, err := p.find(ctx)
		slices.SortFunc(origs, func(a, b orig) int {
			return strings.Compare(a.component()+" "+a.suffix, b.component()+" "+b.suffix)
		})
		if p.Format == FormatOld && slices.ContainsFunc(origs, func(o orig) bool { return !strings.HasPrefix(o.suffix, ".orig.tar.gz") }) {
			return nil, finding.Errorf("source-format", "the format 1.0 takes one .orig.tar.gz, and no other compression or component").
				Remedyf("write %s into %s", FormatQuilt, formatFile)
		}
		return origs, err
	})
}

// knownOrigs is locateOrigs for those that can do without.
func (p *Package) knownOrigs(ctx context.Context) ([]orig, error) {
	origs, err := p.locateOrigs(ctx)
	if isNoOrig(err) {
		return nil, nil
	}
	return origs, err
}

func isNoOrig(err error) bool {
	problems := finding.From(err)
	return len(problems) > 0 && problems[0].Tag == tagNoOrig
}

// fetchOrigs returns the origs, with each at its path.
func (p *Package) fetchOrigs(ctx context.Context) ([]orig, error) {
	return p.origs.Get("fetched", func() ([]orig, error) {
		origs, err := p.locateOrigs(ctx)
		absent := absentFiles(origs)
		if err != nil || len(absent) == 0 {
			return origs, err
		}
		return origs, p.options.Archive.Download(ctx, absent, filepath.Dir(origs[0].path), p.options.Progress)
	})
}

func absentFiles(origs []orig) []archive.File {
	var absent []archive.File
	for _, o := range origs {
		if o.URI != "" && !o.isHere() {
			absent = append(absent, o.File)
		}
	}
	return absent
}

func downloadSize(origs []orig) (size int64) {
	for _, file := range absentFiles(origs) {
		size += file.Size
	}
	return size
}

// origsOfTree looks where --orig says, or else beside the tree, in its pristine-tar branch and in the archive.
func (p *Package) origsOfTree(ctx context.Context) ([]orig, error) {
	if p.Format == FormatNative || !strings.Contains(p.Version, "-") {
		return nil, nil
	}
	stem := p.Name + "_" + p.upstreamVersion()
	missing := finding.Errorf(tagNoOrig, "%s.orig.tar.* is not beside the tree, in pristine-tar or in the archive", stem).
		Remedyf("fetch it with origtargz, or name it with --orig")
	if p.options.Orig != "" {
		return givenOrigs(p.options.Orig, stem)
	}
	for _, look := range []func(context.Context, string) ([]orig, error){
		func(context.Context, string) ([]orig, error) { return origsIn(filepath.Dir(p.Tree), stem) },
		p.origsInPristineTar,
	} {
		if origs, err := look(ctx, stem); err != nil || len(origs) > 0 {
			return origs, err
		}
	}
	origs, err := p.origsInArchive(ctx, stem)
	if len(origs) > 0 || ctx.Err() != nil {
		return origs, ctx.Err()
	}
	if err != nil {
		missing.Message += "\nthe archive could not be searched: " + err.Error()
	}
	return nil, missing
}

// givenOrigs takes a directory, a tarball with an orig's name and its companions, or a tarball of any name.
func givenOrigs(given, stem string) ([]orig, error) {
	info, err := os.Stat(given)
	if err != nil {
		return nil, fmt.Errorf("--orig: %w", err)
	}
	dir, name := filepath.Split(given)
	if info.IsDir() {
		origs, err := origsIn(given, stem)
		if err == nil && len(origs) == 0 {
			err = fmt.Errorf("--orig: %s holds no %s.orig.tar.*", given, stem)
		}
		return origs, err
	}
	suffix := origSuffix(name)
	ownStem := strings.TrimSuffix(name, suffix)
	_, want, _ := strings.Cut(stem, "_")
	if _, have, versioned := strings.Cut(ownStem, "_"); suffix != "" && versioned && have != want {
		return nil, finding.Errorf("orig-version", "this is the tarball of version %s, but the changelog has %s", have, want).At(given, 0)
	}
	if suffix == "" {
		ownStem = ""
		suffix = origSuffix(".orig" + strings.NewReplacer(".tgz", ".tar.gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz").
			Replace(name[max(0, strings.LastIndex(name, ".t")):]))
	}
	if !strings.HasPrefix(suffix, ".orig.") || strings.HasSuffix(suffix, ".asc") {
		return nil, fmt.Errorf("--orig: %s is not the main .tar.gz, .tar.bz2 or .tar.xz\n  to convert it: mk-origtargz", given)
	}
	return collectOrigs(filepath.Clean(dir), func(other string) string {
		if other == name || other == name+".asc" {
			return suffix + other[len(name):]
		}
		if ending := origSuffix(other); other == ownStem+ending && strings.HasPrefix(ending, ".orig-") {
			return ending
		}
		return ""
	})
}

func origsIn(dir, stem string) ([]orig, error) {
	return collectOrigs(dir, func(name string) string { return suffixAfter(stem, name) })
}

// suffixAfter returns the suffix of a name that is an orig of stem, which is NAME_VERSION, or else "".
func suffixAfter(stem, name string) string {
	if suffix := origSuffix(name); name == stem+suffix {
		return suffix
	}
	return ""
}

// collectOrigs describes the files in dir to which suffixOf gives a suffix. Without a main tarball it returns none.
func collectOrigs(dir string, suffixOf func(name string) string) ([]orig, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var origs []orig
	tarballs := map[string]string{} // by component
	for _, entry := range entries {
		o := orig{suffix: suffixOf(entry.Name()), path: filepath.Join(dir, entry.Name())}
		if o.suffix == "" || o.isSignature() && tarballs[o.component()]+".asc" != entry.Name() {
			continue
		}
		if other := tarballs[o.component()]; other != "" && !o.isSignature() {
			return nil, finding.Errorf("orig-ambiguous", "both %s and %s are there", other, entry.Name()).At(dir, 0).Remedyf("remove one, or name one with --orig")
		} else if !o.isSignature() {
			tarballs[o.component()] = entry.Name()
		}
		if o.File, err = describe(o.path); err != nil {
			return nil, err
		}
		origs = append(origs, o)
	}
	if tarballs[""] == "" {
		return nil, nil
	}
	return origs, nil
}
