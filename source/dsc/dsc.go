// Package dsc reads the two files that list the parts of a Debian package, the .dsc and the .changes,
// and knows how those parts are named.
package dsc

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"pault.ag/go/debian/control"
)

// InputField is the field of a generated .dsc that identifies all that it was made from.
const InputField = "Gpudeb-Input"

// The limits are several times what the kernel's .changes needs.
const (
	maxSize  = 2 << 20
	maxLines = 20_000
)

const tagSyntax = "dsc-syntax"

// File is a file that lies beside the list that names it.
type File struct {
	Name   string
	Size   int64
	SHA256 string // empty if the list has only a weaker checksum
}

// Manifest is a .dsc or a .changes.
type Manifest struct {
	Path            string
	Source, Version string
	Files           []File
	// Signed says that the file has an OpenPGP signature. Nothing here checks it.
	Signed bool

	fields map[string]string // by their names in lower case
}

// Read reads a .dsc or a .changes. The names in its list, its Source and its Version are safe as file names.
func Read(path string) (*Manifest, error) {
	data, err := files.Read(files.Disk, path, maxSize)
	if err != nil {
		return nil, err
	}
	if bytes.Count(data, []byte("\n")) > maxLines {
		return nil, limits.TooMany("lines", maxLines).At(path, 0)
	}
	m := &Manifest{Path: path, fields: map[string]string{}}
	if err := m.parse(strings.TrimSpace(plaintext.Clean(string(data))) + "\n"); err != nil {
		return nil, finding.Errorf(tagSyntax, "%.200v", err).At(path, 0)
	}
	return m, nil
}

func (m *Manifest) parse(text string) error {
	m.Signed = strings.HasPrefix(text, "-----BEGIN PGP ")
	reader, err := control.NewParagraphReader(strings.NewReader(text), nil)
	if err != nil {
		return err
	}
	stanzas, err := reader.All()
	if err != nil {
		return err
	}
	if len(stanzas) != 1 {
		return finding.Errorf(tagSyntax, "expected one stanza, found %d", len(stanzas))
	}
	for _, name := range stanzas[0].Order {
		m.fields[strings.ToLower(name)] = strings.TrimSpace(stanzas[0].Values[name])
	}
	m.Source, _, _ = strings.Cut(m.Get("Source"), " ") // a binary rebuild's .changes adds the source's version
	m.Version = m.Get("Version")
	if !isPlainName(m.Source) || !isPlainName(m.Version) {
		return finding.Errorf(tagSyntax, "expected a valid Source and Version")
	}
	m.Files, err = m.listedFiles()
	return err
}

func (m *Manifest) listedFiles() ([]File, error) {
	listed, err := ParseChecksums(m.Get("Checksums-Sha256"))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(m.Get("Files")) {
		words := strings.Fields(line) // a .changes has a section and a priority before the name
		if len(words) < 3 || !isPlainName(words[len(words)-1]) {
			return nil, badLine(line)
		}
		name := words[len(words)-1]
		if !slices.ContainsFunc(listed, func(f File) bool { return f.Name == name }) {
			listed = append(listed, File{Name: name})
		}
	}
	return listed, nil
}

// ParseChecksums reads the value of a Checksums-Sha256 field, which an archive's index of sources has too.
func ParseChecksums(value string) ([]File, error) {
	var listed []File
	for line := range strings.Lines(strings.TrimSpace(value)) {
		var entry control.SHA256FileHash
		if err := entry.UnmarshalControl(line); err != nil || entry.ByHash == "" || !isPlainName(entry.Filename) {
			return nil, badLine(line)
		}
		listed = append(listed, File{Name: entry.Filename, Size: entry.Size, SHA256: strings.ToLower(entry.Hash)})
	}
	return listed, nil
}

func badLine(line string) error {
	return finding.Errorf(tagSyntax, "expected a checksum, a size and a plain file name, found %.100q",
		strings.TrimSpace(line))
}

func isPlainName(name string) bool {
	return name != "" && name[0] != '.' && name[0] != '-' && !strings.ContainsAny(name, "/\x00\n")
}

// Get returns a field's value, whatever the case of its name, or "".
func (m *Manifest) Get(field string) string { return m.fields[strings.ToLower(field)] }

// Names lists the files that the manifest names, and then itself.
func (m *Manifest) Names() []string {
	names := lists.Map(m.Files, func(file File) string { return file.Name })
	return append(names, filepath.Base(m.Path))
}

// Beside returns the path of a file in the manifest's directory.
func (m *Manifest) Beside(name string) string { return filepath.Join(filepath.Dir(m.Path), name) }
