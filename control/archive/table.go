package archive

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"runtime"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"golang.org/x/sys/unix"
)

// A table is an index that needs no loading: after one line of JSON come sorted lines "KEY\tVALUE", which are searched
// by bisection in a mapped file. A table is never changed, only replaced, so its readers need no lock.
type table struct {
	tableHead
	lines   []byte
	fetched time.Time
}

const (
	// tableFormat is part of a cached table's name.
	tableFormat = 2
	// lineBreak stands for a line break inside a value.
	lineBreak = "\x1f"
)

// Keys are package names, and also these prefixes.
const (
	keyProvides  = "+" // and a virtual or binary name: the package that provides or builds it
	keyUsers     = "<" // and a name: the packages that depend on it, separated by spaces
	keyEssential = "!" // alone: an essential package
)

type tableHead struct {
	// Digest identifies the content.
	Digest string `json:"digest"`
	// Priority is apt's default pin for the repository.
	Priority int `json:"priority"`
	// Absent says that the mirror does not have this suite.
	Absent bool `json:"absent"`
	// Stamp identifies the files that a local repository had.
	Stamp string `json:"stamp"`
}

// each calls visit with the key and value of each line that starts with prefix.
func (t *table) each(prefix string, visit func(key, value string)) {
	wanted := []byte(prefix)
	first := sort.Search(len(t.lines), func(at int) bool {
		rest := t.linesFrom(at)
		return len(rest) == 0 || bytes.Compare(rest, wanted) >= 0
	})
	for line := range bytes.Lines(t.linesFrom(first)) {
		if !bytes.HasPrefix(line, wanted) {
			break
		}
		key, value, _ := strings.Cut(string(line[:len(line)-1]), "\t")
		visit(key, strings.ReplaceAll(value, lineBreak, "\n"))
	}
	runtime.KeepAlive(t)
}

// linesFrom returns the lines that begin at or after an offset.
func (t *table) linesFrom(at int) []byte {
	if at == 0 {
		return t.lines
	}
	return t.lines[at+bytes.IndexByte(t.lines[at-1:], '\n'):]
}

func (t *table) values(key string) []string {
	var values []string
	t.each(key+"\t", func(_, value string) { values = append(values, value) })
	return values
}

func openTable(path string) (*table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	head, lines, _ := bytes.Cut(data, []byte("\n"))
	t := &table{lines: lines, fetched: info.ModTime()}
	runtime.AddCleanup(t, func(data []byte) { _ = unix.Munmap(data) }, data)
	if json.Unmarshal(head, &t.tableHead) != nil || data[len(data)-1] != '\n' {
		return nil, errors.New("the index is damaged")
	}
	return t, nil
}

func (t *table) save(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	headErr := json.NewEncoder(file).Encode(t.tableHead)
	_, err = file.Write(t.lines)
	return errors.Join(headErr, err, file.Close())
}

// tableBuilder collects the paragraphs of Packages or Sources files.
type tableBuilder struct {
	hidden []string // the source packages whose binaries are left out
	lines  []string
	users  map[string][]byte
	size   int
}

func (b *tableBuilder) read(r io.Reader) error {
	return deb822.Scan(r, func(s deb822.Stanza) error {
		b.add(s)
		if b.size > limits.File { // trixie's index takes 41 MB
			return limits.TooLarge("the list of its names, versions and relations", limits.File)
		}
		return nil
	})
}

// add keeps the fields that planning needs.
func (b *tableBuilder) add(s deb822.Stanza) {
	name := s.Get("Package")
	if name == "" || strings.ContainsAny(name, " \t\n") {
		return
	}
	if len(b.hidden) > 0 {
		if source, _, _ := strings.Cut(s.Get("Source"), " "); slices.Contains(b.hidden, cmp.Or(source, name)) {
			return
		}
	}
	kept := make([]byte, 0, 1024)
	for field, text := range s.Fields() {
		switch value := text[len(field)+1:]; strings.ToLower(field) {
		case "provides", "binary":
			for provided := range namesIn(value) {
				b.put(keyProvides+provided, name)
			}
		case "depends", "pre-depends":
			for needed := range namesIn(value) {
				b.addUser(needed, name)
			}
		case "essential":
			if strings.TrimSpace(value) == "yes" {
				b.put(keyEssential, name)
			}
		case "package", "source", "version", "architecture", "multi-arch", "section", "priority", "important",
			"protected", "conflicts", "breaks", "replaces", "filename", "size",
			"installed-size", "sha256", "build-depends", "build-depends-arch", "build-depends-indep", "build-conflicts",
			"build-conflicts-arch", "build-conflicts-indep", "directory", "checksums-sha256", "extra-source-only",
			"gpudeb-input":
		default:
			continue
		}
		kept = append(kept, text...)
	}
	b.put(name, plaintext.Terminated(string(kept), "\n"))
}

// namesIn yields the package names in a relation field, without the cost of parsing it.
func namesIn(field string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for item := range strings.FieldsFuncSeq(field, func(r rune) bool { return r == ',' || r == '|' }) {
			name := strings.TrimSpace(item)
			if end := strings.IndexAny(name, " \t\n(:"); end >= 0 {
				name = name[:end]
			}
			if name != "" && !yield(name) {
				return
			}
		}
	}
}

func (b *tableBuilder) addUser(needed, user string) {
	if b.users == nil {
		b.users = map[string][]byte{}
	}
	b.users[needed] = append(append(b.users[needed], ' '), user...)
	b.size += len(needed) + len(user)
}

func (b *tableBuilder) put(key, value string) {
	line := key + "\t" + strings.ReplaceAll(value, "\n", lineBreak) + "\n"
	const overhead = 32 // in memory, so that the limit also holds for many short lines
	b.lines, b.size = append(b.lines, line), b.size+len(line)+overhead
}

func (b *tableBuilder) table(head tableHead) *table {
	for needed, users := range b.users {
		b.put(keyUsers+needed, string(users))
	}
	slices.Sort(b.lines)
	lines := make([]byte, 0, b.size)
	for _, line := range slices.Compact(b.lines) {
		lines = append(lines, line...)
	}
	sum := sha256.Sum256(lines)
	head.Digest = hex.EncodeToString(sum[:])
	return &table{tableHead: head, lines: lines}
}
