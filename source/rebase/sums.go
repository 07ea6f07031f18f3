package rebase

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/git"
	"github.com/gpudeb/gpudeb/internal/parallel"
	"github.com/gpudeb/gpudeb/internal/tarball"
	"github.com/gpudeb/gpudeb/patches"
)

// sums describes a tree by content: each path has git's mode and, unless it is a directory, git's id of its data.
type sums map[string]string

const directorySum = "040000"

// sumOf describes size bytes of content, which are the target if mode is a symbolic link's.
// It streams, where patches.BlobHash needs the whole file in memory.
func sumOf(mode fs.FileMode, size int64, content io.Reader) (string, error) {
	if mode.IsDir() {
		return directorySum, nil
	}
	id := sha1.New()
	fmt.Fprintf(id, "blob %d\x00", size)
	buffer := make([]byte, min(size+1, 64<<10))
	_, err := io.CopyBuffer(id, io.LimitReader(content, size), buffer)
	return git.Mode(mode) + " " + hex.EncodeToString(id.Sum(nil)), err
}

func sumOfBlob(blob *patches.Blob) string {
	sum, _ := sumOf(blob.Mode, int64(len(blob.Data)), bytes.NewReader(blob.Data))
	return sum
}

// sumOfFile reads a file of any size.
func sumOfFile(name string) (string, error) {
	info, err := os.Lstat(name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		target, _ := os.Readlink(name)
		return sumOfBlob(&patches.Blob{Data: []byte(target), Mode: info.Mode()}), nil
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return sumOf(info.Mode(), info.Size(), file)
}

// sumTree describes what is below dir. A file that cannot be read is unlike any other.
func sumTree(dir string, skip func(files.Entry) bool) (sums, error) {
	entries, err := files.List(dir, skip)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	all := make(sums, len(entries))
	return all, parallel.EachFile(entries, func(e files.Entry) error {
		sum, err := sumOfFile(filepath.Join(dir, e.Path))
		if err != nil {
			sum = rand.Text()
		}
		mu.Lock()
		defer mu.Unlock()
		all[e.Path] = sum
		return nil
	})
}

// sumTarballs describes what unpacking the tarballs, given by component, would give.
func sumTarballs(ctx context.Context, tarballs map[string]string) (sums, error) {
	all := sums{}
	for component, file := range tarballs {
		members, top := sums{}, tarball.Top{}
		err := tarball.Walk(ctx, file, func(h *tar.Header, content io.Reader) (err error) {
			top.See(h)
			switch h.Typeflag {
			case tar.TypeLink:
				members[h.Name] = members[h.Linkname]
			case tar.TypeSymlink:
				members[h.Name] = sumOfBlob(&patches.Blob{Data: []byte(h.Linkname), Mode: fs.ModeSymlink})
			default:
				members[h.Name], err = sumOf(h.FileInfo().Mode(), h.Size, content)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		for name, sum := range members {
			name, inside := strings.CutPrefix(name, top.Prefix())
			first, _, _ := strings.Cut(name, "/")
			if inside && (component != "" || tarballs[first] == "") {
				all.add(path.Join(component, name), sum)
			}
		}
	}
	return all, nil
}

// add also adds the directories above name.
func (s sums) add(name, sum string) {
	s[name] = sum
	for dir := path.Dir(name); dir != "." && s[dir] == ""; dir = path.Dir(dir) {
		s[dir] = directorySum
	}
}

// beyond lists what s has that known has not, or has otherwise. A directory in the list stands for all that it holds.
func (s sums) beyond(known sums) (names []string) {
	for name, sum := range s {
		if dir := path.Dir(name); known[name] != sum && known[dir] == s[dir] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
