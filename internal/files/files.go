// Package files holds the small operations on whole files that several packages need.
package files

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/parallel"
)

// Exists reports whether anything has the name, a dangling link included.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir reports whether path leads to a directory.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Real returns a path as an absolute one, and without links if it exists.
func Real(path string) string {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, absolute)
}

// Read reads a file, or anything else that can be opened. More than limit is a finding, and is not read whole.
func Read(in Opener, name string, limit int64) ([]byte, error) {
	file, err := in.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return limits.ReadAll(name, file, limit)
}

// ReadEach calls visit, concurrently, with each file's content, which is valid until visit returns.
// Of a file that is larger than limit, it gives one byte more than that.
func ReadEach(in fs.FS, names []string, limit int64, visit func(name string, data []byte) error) error {
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }} // once one has grown, a file takes one read
	return parallel.EachFile(names, func(name string) error {
		file, err := in.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		data := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(data)
		data.Reset()
		if _, err := data.ReadFrom(io.LimitReader(file, limit+1)); err != nil {
			return err
		}
		return visit(name, data.Bytes())
	})
}

// SHA256 returns a file's checksum, in hexadecimal, and its size.
func SHA256(path string) (sum string, size int64, err error) {
	hash := sha256.New()
	size, err = CopyTo(hash, path)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}

// CopyTo writes a file's content to w.
func CopyTo(w io.Writer, path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.Copy(w, file)
}

// Copy makes the new file to, with from's content and the given permissions less the umask.
// If it fails, it leaves none.
func Copy(from, to string, perm fs.FileMode) error {
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = CopyTo(out, from)
	err = errors.Join(err, out.Close())
	if err != nil {
		_ = os.Remove(to)
	}
	return err
}
