//go:build archive

package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive/archivetest"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

// TestQuiltOnRealPackages compares pushing, popping and refreshing with quilt and dpkg-source.
// With -artifacts, both versions of each patch that was refreshed differently are kept.
func TestQuiltOnRealPackages(t *testing.T) {
	var refreshed, identical int
	for name := range strings.FieldsSeq(`bc bzip2 cpio cron curl dash gloo haproxy hdparm libarchive lrzsz magma netcat-openbsd
		openssh pocl procps pycuda rsync screen sudo tar tcp-wrappers tiff unzip wget zip glibc pytorch linux`) {
		t.Run(name, func(t *testing.T) {
			_, dir := archivetest.Unpack(t, name)
			tree := &realTree{T: t, dir: dir, sums: map[[3]int64]uint32{}}
			all, same := tree.compareWithPeers()
			t.Logf("%d of %d refreshed patches are quilt's", same, all)
			refreshed, identical = refreshed+all, identical+same
		})
	}
	t.Logf("in all, %d of %d", identical, refreshed)
	if identical*100 < refreshed*98 {
		t.Error("fewer than 98% of the refreshed patches are byte for byte quilt's")
	}
}

type realTree struct {
	*testing.T
	dir  string
	sums map[[3]int64]uint32 // by inode, size and time
}

func (r *realTree) run(program string, args ...string) {
	r.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = r.dir
	cmd.Env = append(os.Environ(), "QUILTRC=-", "QUILT_PATCHES=debian/patches", "QUILT_REFRESH_ARGS=-p ab --no-timestamps --no-index", "LC_ALL=C")
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("%s %s: %v\n%s", program, args, err, out[max(0, len(out)-1500):])
	}
}

// state describes every file and directory, apart from the patches and .pc.
func (r *realTree) state() map[string]string {
	state := map[string]string{}
	treetest.Must(r, fs.WalkDir(os.DirFS(r.dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == ".pc" || name == "debian/patches" {
			return map[bool]error{true: err, false: fs.SkipDir}[err != nil]
		}
		info, err := d.Info()
		if err != nil || !info.Mode().IsRegular() {
			target, _ := os.Readlink(filepath.Join(r.dir, name))
			state[name] = d.Type().String() + target
			return err
		}
		key := [3]int64{int64(info.Sys().(*syscall.Stat_t).Ino), info.Size(), info.ModTime().UnixNano()}
		if _, known := r.sums[key]; !known {
			data, err := os.ReadFile(filepath.Join(r.dir, name))
			if r.sums[key] = crc32.ChecksumIEEE(data); err != nil {
				return err
			}
		}
		state[name] = fmt.Sprint(info.Mode(), r.sums[key])
		return nil
	}))
	return state
}

// expect compares the tree with want. The peers leave empty directories behind, and delete empty files, so
// after one of them has had a part, those are not compared.
func (r *realTree) expect(what string, want map[string]string, exactly bool) {
	r.Helper()
	got := r.state()
	all := maps.Clone(got)
	maps.Copy(all, want)
	for name, description := range all {
		empty := strings.HasPrefix(description, "d") || strings.HasSuffix(description, " 0")
		if got[name] != want[name] && (exactly || !empty) {
			r.Errorf("after %s, %s is %q, want %q", what, name, got[name], want[name])
		}
	}
}

func (r *realTree) compareWithPeers() (refreshed, identical int) {
	patchDir := filepath.Join(r.dir, "debian/patches")
	originalPatches, original := treetest.Read(r, patchDir), r.state()
	restorePatches := func() {
		treetest.Must(r, os.RemoveAll(patchDir))
		treetest.Write(r, patchDir, originalPatches)
	}

	r.run("gpudeb", "push", "-a")
	pushed := r.state()
	series, err := os.ReadFile(filepath.Join(r.dir, ".pc/applied-patches"))
	treetest.Must(r, err)
	r.run("gpudeb", "pop", "-a")
	r.expect("our push and pop", original, true)

	r.run("quilt", "push", "-a", "--refresh")
	r.expect("quilt's push, beside ours", pushed, true)
	theirs := treetest.Read(r, patchDir)
	restorePatches()
	r.run("gpudeb", "pop", "-a")
	r.expect("quilt's push and our pop", original, false)

	r.run("gpudeb", "push", "-a")
	// quilt's check for edits misfires on git's copies and renames, whoever pushed them. The tree is checked below.
	r.run("sh", "-c", "quilt pop -a || { grep -rqE '^(copy|rename) from ' debian/patches && quilt pop -af; }")
	r.expect("our push and quilt's pop", original, false)

	r.run("gpudeb", "push", "-a")
	r.run("dpkg-source", "--unapply-patches", "--after-build", ".")
	r.expect("our push and dpkg-source's pop", original, false)

	r.run("gpudeb", "push", "-a", "--refresh")
	ours := treetest.Read(r, patchDir)
	r.run("gpudeb", "pop", "-a")
	treetest.Must(r, os.RemoveAll(filepath.Join(r.dir, ".pc")))
	r.run("dpkg-source", "--before-build", ".")
	r.expect("dpkg-source's push of our refreshed patches", pushed, false)
	r.run("gpudeb", "pop", "-a")
	r.expect("dpkg-source's push and our pop", original, false)

	names := strings.Fields(string(bytes.TrimSpace(series)))
	different := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return ours[name] == theirs[name] })
	for _, name := range different {
		r.Logf("%s is refreshed differently", name)
		treetest.Write(r, r.ArtifactDir(), treetest.Files{"ours/" + name: ours[name], "quilt/" + name: theirs[name]})
	}
	return len(names), len(names) - len(different)
}
