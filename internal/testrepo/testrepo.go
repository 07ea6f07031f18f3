// Package testrepo makes small apt repositories on disk, for tests that need a mirror but no network.
package testrepo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/tool"
	"pault.ag/go/debian/control"
)

// Base is the least that a suite needs for a plan: an essential package, and what every build has installed.
const Base = `Package: base-files
Essential: yes

Package: apt

Package: fakeroot

Package: build-essential
`

// Write makes or replaces dists/SUITE of the unsigned repository in dir. Its packages are given as paragraphs:
//
//	Package: libfoo-dev     a binary package, by default of Version 1, Architecture amd64 and Component main
//	Depends: libfoo1        with any other fields; it has a real .deb only with "Deb: yes"
//
//	Source: foo             a source package that is only listed, with any other fields
//
//	Dsc: /path/foo_1.dsc    a real source package, whose files are copied into the pool
//
// Paragraphs may come in several texts. A suite that ends in -backports is marked as Debian marks those.
func Write(dir, suite string, texts ...string) error {
	indexes := map[string]string{"main/binary-amd64/Packages": "", "main/source/Sources": ""}
	entries, err := parse(strings.Join(texts, "\n\n"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "pool"), 0o755); err != nil {
		return err
	}
	for _, e := range entries {
		component, index := e.take("Component", "main"), "source/Sources"
		switch {
		case e["Package"] != "":
			err = e.binary(dir)
			index = "binary-" + strings.Replace(e["Architecture"], "all", "amd64", 1) + "/Packages"
		case e["Dsc"] != "":
			err = e.realSource(dir)
		default:
			e["Package"] = e.take("Source", "")
		}
		if err != nil {
			return err
		}
		indexes[component+"/"+index] += e.String() + "\n"
	}
	return writeSuite(filepath.Join(dir, "dists", suite), suite, indexes)
}

// Mirror is the value of --mirror for the repository in dir.
func Mirror(dir string) string { return "[trusted=yes] file://" + strings.ReplaceAll(dir, " ", "%20") }

// AptConfig writes a configuration under which this machine's apt has only the repository in dir, as its mirror
// of both Debian and Ubuntu. It returns the value for APT_CONFIG.
func AptConfig(dir string) (string, error) {
	etc := filepath.Join(dir, "etc")
	return filepath.Join(etc, "test.conf"), write(etc, map[string]string{
		"sources.list": fmt.Sprintf("deb %[1]s bookworm main\ndeb %[1]s noble main\n", Mirror(dir)),
		"test.conf":    fmt.Sprintf("Dir::Etc %q;\nAPT::Architecture \"amd64\";\n", etc),
	})
}

func writeSuite(dir, suite string, indexes map[string]string) error {
	date := time.Now().Add(-time.Hour).UTC().Format(time.RFC1123)
	release := fmt.Sprintf("Suite: %s\nCodename: %[1]s\nDate: %s\n", suite, date)
	if strings.HasSuffix(suite, "-backports") {
		release += "NotAutomatic: yes\nButAutomaticUpgrades: yes\n"
	}
	release += "SHA256:\n"
	for name, text := range indexes {
		release += fmt.Sprintf(" %x %d %s\n", sha256.Sum256([]byte(text)), len(text), name)
	}
	indexes["Release"] = release
	return errors.Join(os.RemoveAll(dir), write(dir, indexes))
}

func write(dir string, texts map[string]string) error {
	return errors.Join(os.MkdirAll(dir, 0o755), files.WriteTexts(dir, texts))
}

// entry is a paragraph of an index.
type entry map[string]string

func parse(text string) ([]entry, error) {
	reader, err := control.NewParagraphReader(strings.NewReader(text+"\n"), nil)
	if err != nil {
		return nil, err
	}
	paragraphs, err := reader.All()
	entries := make([]entry, len(paragraphs))
	for i, paragraph := range paragraphs {
		entries[i] = entry{"Version": "1"}
		for name, value := range paragraph.Values {
			entries[i][name] = strings.ReplaceAll(strings.TrimSpace(value), "\n", "\n ")
		}
	}
	return entries, err
}

// take removes a field and returns its value, or otherwise if it had none.
func (e entry) take(name, otherwise string) string {
	value, found := e[name]
	delete(e, name)
	if !found {
		return otherwise
	}
	return value
}

func (e entry) String() string {
	text := "Package: " + e["Package"] + "\n"
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if name != "Package" {
			text += name + ": " + e[name] + "\n"
		}
	}
	return text
}

func (e entry) binary(dir string) (err error) {
	e["Architecture"] = e.take("Architecture", "amd64")
	name := fmt.Sprintf("pool/%s_%s_%s.deb", e["Package"], strings.ReplaceAll(e["Version"], ":", "."), e["Architecture"])
	data := []byte(e.String())
	if e.take("Deb", "") == "yes" {
		data, err = Deb(filepath.Join(dir, name), e.String())
		if err != nil {
			return err
		}
	}
	e["Filename"], e["Size"] = name, e.take("Size", fmt.Sprint(len(data)))
	e["SHA256"] = fmt.Sprintf("%x", sha256.Sum256(data))
	return nil
}

// Deb builds an empty package at path from its Package, Version, Architecture and other fields, and returns its bytes.
func Deb(path, control string) ([]byte, error) {
	root, err := os.MkdirTemp("", "testrepo")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(root)
	control = strings.TrimSpace(control) +
		"\nMaintainer: Test Maintainer <test@example.org>\nDescription: a package for tests\n"
	if err := write(root, map[string]string{"DEBIAN/control": control}); err != nil {
		return nil, err
	}
	build := exec.Command("dpkg-deb", "--root-owner-group", "-Znone", "--build", root, path)
	if _, err := tool.Output(build); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (e entry) realSource(dir string) error {
	path := e.take("Dsc", "")
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	dsc, err := parse(string(data))
	if err != nil {
		return err
	}
	maps.Copy(e, dsc[0])
	e["Package"], e["Directory"] = e.take("Source", ""), "pool"
	e["Checksums-Sha256"] += fmt.Sprintf("\n %x %d %s", sha256.Sum256(data), len(data), filepath.Base(path))
	for line := range strings.Lines(strings.TrimSpace(e["Checksums-Sha256"])) {
		name := strings.Fields(line)[2]
		pooled := filepath.Join(dir, "pool", name)
		err = errors.Join(err, os.RemoveAll(pooled), files.Copy(filepath.Join(filepath.Dir(path), name), pooled, 0o644))
	}
	return err
}
