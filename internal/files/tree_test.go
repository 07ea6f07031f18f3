package files_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

func TestCopyTreeKeepsLinksModesAndTimes(t *testing.T) {
	from := treetest.New(t, treetest.Files{"d/caf\xe9": "a", "link": treetest.Link + "d", "run": "b", "skipped/c": "c"})
	then := time.Unix(1e9, 5)
	treetest.Must(t, os.Chmod(from+"/run", 0o660))
	treetest.Must(t, os.Chtimes(from+"/run", then, then))
	to := filepath.Join(t.TempDir(), "copy")
	treetest.Must(t, files.CopyTree(t.Context(), from, to, func(e files.Entry) bool { return e.Path == "skipped" }))
	treetest.Equal(t, treetest.Read(t, to), treetest.Read(t, from, "skipped"))
	if info, _ := os.Stat(to + "/run"); info.Mode() != 0o660 || !info.ModTime().Equal(then) {
		t.Errorf("the copy has the mode %v and the time %v", info.Mode(), info.ModTime())
	}
}

func TestReadBlob(t *testing.T) {
	dir := treetest.New(t, treetest.Files{"file": "text", "link": treetest.Link + "/nowhere", "huge": ""})
	treetest.Must(t, os.Truncate(dir+"/huge", limits.File+1))
	for name, want := range map[string]string{"file": "text", "link": "/nowhere"} {
		if blob, err := files.ReadBlob(files.Disk, dir+"/"+name); err != nil || string(blob.Data) != want {
			t.Errorf("%s: got %v, %v", name, blob, err)
		}
	}
	if blob, err := files.ReadBlob(files.Disk, dir+"/file/below"); blob != nil || err != nil {
		t.Errorf("below a file: got %v, %v", blob, err)
	}
	if _, err := files.ReadBlob(files.Disk, dir+"/huge"); !finding.Is(err, finding.TagTooLarge) {
		t.Errorf("a huge file: got %v", err)
	}
}
