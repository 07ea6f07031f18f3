package source

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"time"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/files"
)

// cachePath is where the cache keeps the entry with the given name. The entry is marked as in use.
func (p *Package) cachePath(name string) string {
	entry, now := filepath.Join(p.options.CacheDir, "upstream", name), time.Now()
	_ = os.Chtimes(entry, now, now)
	absolute, _ := filepath.Abs(entry)
	return absolute
}

// cached returns the path of an entry. If it is missing, create makes a file or directory at another path,
// which becomes the entry once it is whole.
func (p *Package) cached(name string, create func(path string) error) (string, error) {
	entry := p.cachePath(name)
	if _, err := os.Stat(entry); err == nil {
		return entry, nil
	}
	if err := os.MkdirAll(filepath.Dir(entry), 0o777); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(entry), "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := create(filepath.Join(scratch, name)); err != nil {
		return "", err
	}
	if err := os.Rename(filepath.Join(scratch, name), entry); err != nil && !os.IsExist(err) { // another run may have been first
		return "", err
	}
	return entry, nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// describe returns a file's name, size and checksum.
func describe(path string) (archive.File, error) {
	sum, size, err := files.SHA256(path)
	return archive.File{Name: filepath.Base(path), Size: size, SHA256: sum}, err
}
