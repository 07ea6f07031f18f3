package source

import (
	"archive/tar"
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/source/checkout"
	"golang.org/x/sys/unix"
)

// writeTarball packs files into a .tar.xz whose bytes depend on nothing else.
func writeTarball(ctx context.Context, file string, files control.Files, emptyDirs []string, date time.Time) error {
	headers := map[string]*tar.Header{}
	for name, blob := range files {
		headers[name] = &tar.Header{Typeflag: tar.TypeReg, Mode: int64(blob.Mode.Perm()), Size: int64(len(blob.Data))}
		if blob.IsLink() {
			headers[name] = &tar.Header{Typeflag: tar.TypeSymlink, Mode: 0o777, Linkname: string(blob.Data)}
		}
	}
	for _, name := range slices.AppendSeq(slices.Clone(emptyDirs), maps.Keys(files)) {
		for dir := path.Dir(name); dir != "." && headers[dir+"/"] == nil; dir = path.Dir(dir) {
			headers[dir+"/"] = &tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}
		}
	}
	var plain bytes.Buffer
	archive := tar.NewWriter(&plain)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		header := headers[name]
		header.Name, header.ModTime, header.Format = name, date, tar.FormatGNU
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(files[name].Content()[:header.Size]); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	dictionary := min(max(plain.Len(), 4<<10), 8<<20) // setting up a larger one would take most of the time
	cmd := tool.Xz.Command(ctx, "--lzma2=preset=6,dict="+strconv.Itoa(dictionary), "--threads=1", "--stdout")
	cmd.Stdin, cmd.Env = &plain, withoutPackingSettings(cmd.Env)
	packed, err := tool.Output(cmd)
	if err != nil {
		return err
	}
	return os.WriteFile(file, packed, 0o666)
}

// packTree has dpkg-source build a native or 1.0 package from a copy of the tree with the cell's debian/.
func (w writer) packTree(ctx context.Context, hasOrig bool) error {
	upstream, err := w.readContent(ctx)
	if err != nil {
		return err
	}
	tree := filepath.Join(w.scratch, w.treeName)
	for _, name := range slices.Concat(upstream.names, upstream.emptyDirs) {
		if err := os.MkdirAll(filepath.Join(tree, path.Dir(name)), 0o755); err != nil {
			return err
		}
		if err := files.CopyEntry(filepath.Join(w.root, name), filepath.Join(tree, name)); err != nil {
			return err
		}
	}
	if err := checkout.WriteFiles(tree, patches.MapTree(w.debian)); err != nil {
		return err
	}
	for _, dir := range w.emptyDirsOf(w.spec) {
		if err := os.MkdirAll(filepath.Join(tree, dir), 0o755); err != nil {
			return err
		}
	}
	if err := level(tree, w.date); err != nil {
		return err
	}
	args := []string{"--build", w.treeName}
	if w.Format == FormatOld && !hasOrig {
		args = append([]string{"-sn"}, args...)
	}
	return runDpkg(ctx, dpkgSource, w.scratch, w.date, args...)
}

// level gives everything below dir one date and plain modes, whatever the clock and the umask say.
func level(dir string, date time.Time) error {
	stamp := unix.NsecToTimeval(date.UnixNano())
	return filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode()&fs.ModeSymlink == 0 {
			err = os.Chmod(name, plainMode(info.Mode()))
		}
		if err != nil {
			return err
		}
		return unix.Lutimes(name, []unix.Timeval{stamp, stamp})
	})
}
