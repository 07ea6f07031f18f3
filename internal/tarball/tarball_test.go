package tarball

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

// pack writes members given as "name", "name/", "name -> symlink target" or "name = hard link target".
func pack(members ...string) []byte {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for _, member := range members {
		header := &tar.Header{Name: member, Mode: 0o600, Size: int64(len(member))}
		if name, target, ok := strings.Cut(member, " -> "); ok {
			header = &tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
		} else if name, target, ok := strings.Cut(member, " = "); ok {
			header = &tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}
		} else if strings.HasSuffix(member, "/") {
			header = &tar.Header{Typeflag: tar.TypeDir, Name: member}
		}
		_ = w.WriteHeader(header)
		_, _ = io.WriteString(w, member[:header.Size])
	}
	_ = w.Close()
	return data.Bytes()
}

func extract(t *testing.T, data []byte) (treetest.Files, error) {
	t.Helper()
	dir := treetest.New(t, treetest.Files{"in.tar": string(data)})
	err := Extract(t.Context(), filepath.Join(dir, "in.tar"), filepath.Join(dir, "out"))
	return treetest.Read(t, dir, "in.tar"), err
}

func TestExtractStripsOnlyADirectoryThatHoldsEverything(t *testing.T) {
	got, err := extract(t, pack("./", "./top/", "top/a", "top/d/b", "top/l -> a", "top/h = top/a"))
	treetest.Must(t, err)
	treetest.Equal(t, got, treetest.Files{"out/a": "top/a", "out/d/b": "top/d/b", "out/l": treetest.Link + "a", "out/h": "top/a"})
	got, err = extract(t, pack("top/a", "README", "/README"))
	treetest.Must(t, err)
	treetest.Equal(t, got, treetest.Files{"out/top/a": "top/a", "out/README": "/README"})
}

func TestBadArchivesAreRefusedAndLeaveNothing(t *testing.T) {
	var huge bytes.Buffer
	_ = tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "huge", Size: 2*limits.File + 1})
	for tag, archives := range map[string][][]byte{
		"unsafe-path":     {pack("a/../../x"), pack("a = ../x"), pack("l -> ..", "l/x"), pack("d/x", "d -> ..")},
		"damaged-archive": {pack("some-file")[:515], []byte(strings.Repeat("not a tarball", 100))},
		"too-large":       {huge.Bytes(), pack(strings.Repeat("d/", limits.Depth+1))},
	} {
		for i, data := range archives {
			left, err := extract(t, data)
			if problems := finding.From(err); len(problems) != 1 || problems[0].Tag != tag || len(left) > 0 {
				t.Errorf("%s %d: got %v, and %v is left", tag, i, err, left)
			}
		}
	}
}

func FuzzExtract(f *testing.F) {
	f.Add(pack("top/", "top/a", "top/l -> a", "top/h = top/a"))
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := treetest.New(t, treetest.Files{"in.tar": string(data)})
		_ = Extract(t.Context(), filepath.Join(dir, "in.tar"), filepath.Join(dir, "out"))
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Name() != "in.tar" && (entry.Name() != "out" || !entry.IsDir()) {
				t.Fatalf("%s appeared", entry.Name())
			}
		}
	})
}

func TestNamesAreBoundedTogether(t *testing.T) {
	const endMarker = 1024
	const nameSize = 1 << 19
	member := pack(strings.Repeat("n", nameSize-1) + "/")
	members := bytes.Repeat(member[:len(member)-endMarker], limits.File/nameSize+1)
	err := WalkStream(t.Context(), "in.tar", tar.NewReader(bytes.NewReader(members)), 2*limits.File, func(*tar.Header, io.Reader) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "list of members is larger") {
		t.Errorf("got %v", err)
	}
}

func TestADenseArchiveIsRefusedBeforeItIsAllUnpacked(t *testing.T) {
	const members = 30_000
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	_, _ = zipped.Write(pack(append(slices.Repeat([]string{"d/"}, members), "../outside")...))
	treetest.Must(t, zipped.Close())
	file := filepath.Join(treetest.New(t, treetest.Files{"in.tar.gz": packed.String()}), "in.tar.gz")
	visited := 0
	err := Walk(t.Context(), file, vetIfDense(t.Context(), file, func(*tar.Header, io.Reader) error { visited++; return nil }))
	if finding.From(err) == nil || visited > members/2 {
		t.Errorf("visited %d members, and got %v", visited, err)
	}
}
