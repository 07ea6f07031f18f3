package archive

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// A table is an index that needs no loading: after one line of JSON come sorted lines "KEY\tVALUE", which are searched
// by bisection in a mapped file. A table is never changed, only replaced, so its readers need no lock.
// It is a cache: one of another format is made again.
type table struct {
	tableHead
	lines []byte
}

const (
	tableFormat = 1
	// lineBreak stands for a line break inside a value.
	lineBreak = "\x1f"
	// maxTable bounds the kept part of one repository's index. Trixie's has 41 MB.
	maxTable = 128 << 20
)

// Keys are package names, and also these prefixes.
const (
	keyProvides  = "+" // and a virtual or binary name: the package that provides or builds it
	keyEssential = "!" // alone: an essential package
)

type tableHead struct {
	Format int `json:"format"`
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
	low, high := 0, len(t.lines)
	for low < high {
		middle := low + (high-low)/2
		start := low + bytes.LastIndexByte(t.lines[low:middle], '\n') + 1
		end := middle + bytes.IndexByte(t.lines[middle:], '\n') + 1
		if string(t.lines[start:end]) < prefix {
			low = end
		} else {
			high = start
		}
	}
	for line := range bytes.Lines(t.lines[low:]) {
		if !bytes.HasPrefix(line, []byte(prefix)) {
			break
		}
		key, value, _ := strings.Cut(string(line[:len(line)-1]), "\t")
		visit(key, strings.ReplaceAll(value, lineBreak, "\n"))
	}
	runtime.KeepAlive(t)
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
	t := &table{lines: lines}
	runtime.AddCleanup(t, func(data []byte) { _ = unix.Munmap(data) }, data)
	if json.Unmarshal(head, &t.tableHead) != nil || t.Format != tableFormat || data[len(data)-1] != '\n' {
		return nil, errors.New("not an index of this format")
	}
	return t, nil
}

func (t *table) save(path string) error {
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // does nothing after the rename
	if err := json.NewEncoder(file).Encode(t.tableHead); err != nil {
		return err
	}
	if _, err := file.Write(t.lines); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// tableBuilder collects the paragraphs of Packages or Sources files.
type tableBuilder struct {
	lines []string
	size  int
}

func (b *tableBuilder) read(r io.Reader, component string) error {
	return eachStanza(r, func(s stanza) error {
		if b.add(s, component); b.size > maxTable {
			return fmt.Errorf("its names, versions and relations take more than the limit of %d MiB", maxTable>>20)
		}
		return nil
	})
}

// add keeps the fields that planning needs.
func (b *tableBuilder) add(s stanza, component string) {
	name := s.get("Package")
	if name == "" || strings.ContainsAny(name, " \t\n") {
		return
	}
	kept := make([]byte, 0, 1024)
	for field, text := range s.fields() {
		var lower [32]byte
		for i := range min(len(field), len(lower)) {
			lower[i] = field[i] | 0x20
		}
		switch value := text[len(field)+1:]; string(lower[:min(len(field), len(lower))]) {
		case "provides", "binary":
			for item := range strings.SplitSeq(value, ",") {
				if words := strings.FieldsFunc(item, func(r rune) bool { return r <= ' ' || r == '(' || r == ':' }); len(words) > 0 {
					b.put(keyProvides+words[0], name)
				}
			}
		case "essential":
			if strings.TrimSpace(value) == "yes" {
				b.put(keyEssential, name)
			}
		case "package", "source", "version", "architecture", "multi-arch", "section", "priority", "important", "protected",
			"depends", "pre-depends", "conflicts", "breaks", "replaces", "filename", "size", "installed-size", "sha256",
			"build-depends", "build-depends-arch", "build-depends-indep", "build-conflicts", "build-conflicts-arch",
			"build-conflicts-indep", "directory", "checksums-sha256", "extra-source-only", "gpudeb-input":
		default:
			continue
		}
		kept = append(kept, text...)
	}
	b.put(name, string(kept)+"Component: "+component+"\n")
}

func (b *tableBuilder) put(key, value string) {
	line := key + "\t" + strings.ReplaceAll(value, "\n", lineBreak) + "\n"
	const overhead = 32 // in memory, so that the limit also holds for many short lines
	b.lines, b.size = append(b.lines, line), b.size+len(line)+overhead
}

func (b *tableBuilder) table(head tableHead) *table {
	slices.Sort(b.lines)
	lines := make([]byte, 0, b.size)
	for _, line := range slices.Compact(b.lines) {
		lines = append(lines, line...)
	}
	sum := sha256.Sum256(lines)
	head.Format, head.Digest = tableFormat, hex.EncodeToString(sum[:])
	return &table{tableHead: head, lines: lines}
}

// digest is a short name for the given values.
func digest(values ...any) string {
	hash := sha256.New()
	for _, value := range values {
		fmt.Fprintf(hash, "%v\x00", value)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
