package probe

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	maxLinks    = 40      // as in Linux
	maxTextSize = 4 << 20 // how much of a header is read
)

// system is a file system under a root, and its environment. What cannot be read counts as absent.
type system struct {
	root   string
	getenv func(string) string
}

// resolve follows the links in an absolute name as if root were /, and returns "" if there is no such file.
// os.Root would refuse the absolute links that update-alternatives makes.
func (s system) resolve(name string) string {
	resolved, pending := "/", strings.Split(name, "/")
	for links := 0; len(pending) > 0; {
		next := path.Join(resolved, pending[0])
		pending = pending[1:]
		info, err := os.Lstat(filepath.Join(s.root, next))
		if err != nil {
			return ""
		}
		if next == "/" || info.Mode()&os.ModeSymlink == 0 {
			resolved = next
			continue
		}
		target, err := os.Readlink(filepath.Join(s.root, next))
		if links++; err != nil || links > maxLinks {
			return ""
		}
		if pending = append(strings.Split(target, "/"), pending...); path.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved
}

// glob lists the existing names that match absolute patterns.
func (s system) glob(patterns ...string) []string { return s.under("/", patterns...) }

// under lists the existing names that match patterns within a directory, whose own name is taken as it is.
func (s system) under(dir string, patterns ...string) []string {
	var found []string
	for _, pattern := range patterns {
		names := []string{dir}
		for element := range strings.SplitSeq(pattern, "/") {
			names = s.descend(names, element)
		}
		found = append(found, slices.DeleteFunc(names, func(name string) bool { return s.resolve(name) == "" })...)
	}
	return found
}

func (s system) descend(dirs []string, element string) []string {
	var names []string
	for _, dir := range dirs {
		if !strings.ContainsAny(element, "*[") {
			names = append(names, path.Join(dir, element))
		} else if resolved := s.resolve(dir); resolved != "" {
			entries, _ := os.ReadDir(filepath.Join(s.root, resolved))
			for _, entry := range entries {
				if matched, _ := path.Match(element, entry.Name()); matched {
					names = append(names, path.Join(dir, entry.Name()))
				}
			}
		}
	}
	return names
}

// first is the first name that under lists, or "".
func (s system) first(dir string, patterns ...string) string {
	if found := s.under(dir, patterns...); len(found) > 0 {
		return found[0]
	}
	return ""
}

// read returns up to limit bytes of a regular file.
func (s system) read(name string, limit int64) string {
	resolved := s.resolve(name)
	if resolved == "" {
		return ""
	}
	file, err := os.OpenFile(filepath.Join(s.root, resolved), os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe must not block
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	var text strings.Builder
	_, _ = io.Copy(&text, io.LimitReader(file, limit))
	return text.String()
}

func (s system) text(name string) string {
	return strings.TrimSpace(strings.TrimPrefix(s.read(name, maxTextSize), "\ufeff"))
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
