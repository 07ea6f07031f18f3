package overlaytar

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gpudeb/gpudeb/internal/treetest"
)

func packed(t *testing.T, upper, merged string) []byte {
	t.Helper()
	var stream bytes.Buffer
	treetest.Must(t, Pack(&stream, upper, merged, User))
	return stream.Bytes()
}

func names(t *testing.T, stream []byte) (list []string) {
	t.Helper()
	for members := tar.NewReader(bytes.NewReader(stream)); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return list
		}
		treetest.Must(t, err)
		list = append(list, header.Name)
	}
}

func TestALayerComesBackAsItWas(t *testing.T) {
	upper := treetest.New(t, treetest.Files{"bin/su": "su", "bin/sh": treetest.Link + "/bin/dash", "new/a": "a"})
	in := func(name string) string { return filepath.Join(upper, name) }
	treetest.Must(t, unix.Chmod(in("bin/su"), 0o4755))
	treetest.Must(t, os.Link(in("bin/su"), in("bin/su2")))
	treetest.Must(t, unix.Mknod(in("bin/gone"), unix.S_IFCHR, 0))
	treetest.Must(t, unix.Setxattr(in("new"), "user.overlay.opaque", []byte("y"), 0))
	stream := packed(t, upper, "")
	want := []string{"bin/", "bin/.wh.gone", "bin/sh", "bin/su", "bin/su2", "new/", "new/.wh..wh..opq", "new/a"}
	if got := names(t, stream); !slices.Equal(got, want) {
		t.Errorf("packed %q, want %q", got, want)
	}

	again := t.TempDir()
	treetest.Must(t, Unpack(bytes.NewReader(stream), again, User, 3))
	if !bytes.Equal(packed(t, again, ""), stream) {
		t.Error("names, contents, owners, modes or times changed")
	}
	if info, err := os.Stat(filepath.Join(again, "bin/su2")); err != nil || info.Mode() != os.ModeSetuid|0o755 {
		t.Errorf("bin/su2: %v, %v", info, err)
	}
	if err := Unpack(bytes.NewReader(stream), t.TempDir(), User, 2); err == nil {
		t.Error("a layer past its size was unpacked")
	}
}

func TestARenamedDirectoryIsPackedWhole(t *testing.T) {
	upper := treetest.New(t, treetest.Files{"moved/added": ""})
	merged := treetest.New(t, treetest.Files{"moved/added": "", "moved/from-below": "", "other": ""})
	treetest.Must(t, unix.Setxattr(filepath.Join(upper, "moved"), "user.overlay.redirect", []byte("/old"), 0))
	want := []string{"moved/", "moved/.wh..wh..opq", "moved/added", "moved/from-below"}
	if got := names(t, packed(t, upper, merged)); !slices.Equal(got, want) {
		t.Errorf("packed %q, want %q", got, want)
	}
}

// stream writes members given as "name", "name/", "name -> symlink target", "name = hard link target" or "name !" (a device).
func stream(members ...string) []byte {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for _, member := range members {
		header := &tar.Header{Name: member, Mode: 0o700, Uid: os.Getuid(), Gid: os.Getgid()}
		if name, target, ok := strings.Cut(member, " -> "); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, name, target
		} else if name, target, ok := strings.Cut(member, " = "); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeLink, name, target
		} else if name, ok := strings.CutSuffix(member, " !"); ok {
			header.Typeflag, header.Name, header.Devmajor = tar.TypeBlock, name, 8
		}
		_ = w.WriteHeader(header)
	}
	_ = w.Close()
	return data.Bytes()
}

func unpackBeside(t *testing.T, data []byte) error {
	t.Helper()
	around := treetest.New(t, treetest.Files{"outside": "kept"})
	dir := filepath.Join(around, "layer")
	treetest.Must(t, os.Mkdir(dir, 0o755))
	err := Unpack(bytes.NewReader(data), dir, User, 1<<20)
	treetest.Must(t, os.RemoveAll(dir))
	treetest.Equal(t, treetest.Read(t, around), treetest.Files{"outside": "kept"})
	return err
}

func TestNothingLeadsOutsideTheLayer(t *testing.T) {
	for _, members := range [][]string{
		{"../new"}, {"/new"}, {"up -> ..", "up/new"}, {"up -> ../outside", "up"}, {"in = ../outside"},
		{"up -> ../outside", "in = up"}, {".wh.."}, {".wh..."}, {"disk !"}, {".wh.d/", ".wh.d/new"},
	} {
		if err := unpackBeside(t, stream(members...)); err == nil {
			t.Errorf("%q was unpacked", members)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(stream("d/", "d/a", "d/l -> a", "d/h = d/a", "d/.wh.b", "d/.wh..wh..opq"))
	f.Fuzz(func(t *testing.T, data []byte) { _ = unpackBeside(t, data) })
}
