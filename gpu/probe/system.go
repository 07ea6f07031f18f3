package probe

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// system is a file system under a root, and its environment. What cannot be read counts as absent.
type system struct {
	root   string // absolute
	getenv func(string) string
}

// resolve follows the links in an absolute name as if root were /, and returns "" if there is no such file.
// os.Root would refuse the absolute links that update-alternatives makes.
func (s system) resolve(name string) string {
	onDisk, err := securejoin.SecureJoin(s.root, name)
	if err != nil || !files.Exists(onDisk) {
		return ""
	}
	return path.Join("/", strings.TrimPrefix(onDisk, s.root))
}

// directory is a part of a system, as an fs.FS.
type directory struct {
	system
	name string
}

// Open does not block on a named pipe.
func (d directory) Open(name string) (fs.File, error) {
	resolved := d.resolve(path.Join(d.name, name))
	if resolved == "" {
		return nil, fs.ErrNotExist
	}
	return os.OpenFile(d.root+resolved, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// under lists the existing names that match patterns within a directory, whose own name is taken as it is.
func (s system) under(dir string, patterns ...string) []string {
	var found []string
	for _, pattern := range patterns {
		names, _ := fs.Glob(directory{s, dir}, strings.TrimPrefix(pattern, "/"))
		for _, name := range names {
			found = append(found, path.Join(dir, name))
		}
	}
	return slices.DeleteFunc(found, func(name string) bool { return s.resolve(name) == "" })
}

// first is the first name that under lists, or "".
func (s system) first(dir string, patterns ...string) string {
	return cmp.Or(s.under(dir, patterns...)...)
}

// read returns up to limit bytes of a regular file.
func (s system) read(name string, limit int64) string {
	file, err := directory{s, "/"}.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(data)
}

func (s system) text(name string) string {
	return strings.TrimSpace(plaintext.Clean(s.read(name, limits.Text)))
}

// numberAfter returns the number that follows some words at the start of a line, or -1.
func numberAfter(text string, words ...string) int {
	for line := range strings.Lines(text) {
		if !strings.Contains(line, words[len(words)-1]) {
			continue
		}
		fields := strings.Fields(strings.Replace(line, "#", "# ", 1))
		if len(fields) > len(words) && slices.Equal(fields[:len(words)], words) {
			if number, err := strconv.Atoi(fields[len(words)]); err == nil {
				return number
			}
		}
	}
	return -1
}

func defined(header, macro string) int { return numberAfter(header, "#", "define", macro) }

// after returns the rest of the line that holds a label.
func after(text, label string) string {
	_, rest, _ := strings.Cut(text, label)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(line)
}
