package control

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/patches"
)

const (
	plainControl = "Source: foo\nBuild-Depends: cmake\n\nPackage: foo\nArchitecture: any\n"
	plainRules   = "#!/usr/bin/make -f\n%:\n\tdh $@\n"
)

// debian makes a packaging from file names within debian/, with a plain control file and rules unless it has its own.
func debian(files treetest.Files) Files {
	all := Files{}
	all.Put(controlFile, []byte(plainControl))
	all.Put(rulesFile, []byte(plainRules))
	for name, text := range files {
		all.Put("debian/"+name, []byte(text))
		if target, isLink := strings.CutPrefix(text, treetest.Link); isLink {
			all["debian/"+name] = &patches.Blob{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return all
}

func read(t testing.TB, files treetest.Files) *Packaging {
	t.Helper()
	p, err := Read(debian(files))
	treetest.Must(t, err)
	return p
}

// repositories returns an index of the files testdata/NAME.Packages.
func repositories(t testing.TB, names string) *archive.Index {
	t.Helper()
	var text string
	for name := range strings.FieldsSeq(names) {
		data, err := os.ReadFile("testdata/" + name + ".Packages")
		treetest.Must(t, err)
		text += strings.ReplaceAll(string(data), "Version:", "Architecture: amd64\nVersion:") + "\n"
	}
	index, err := archive.NewIndex("amd64", text)
	treetest.Must(t, err)
	return index
}

// render returns a variant's debian/ on Debian's packages.
func render(t *testing.T, p *Packaging, name string) Files {
	t.Helper()
	v, err := p.Variant(name)
	treetest.Must(t, err)
	flavour, findings := p.Resolve(v, repositories(t, "debian"), nil)
	treetest.Must(t, findings.Err())
	files, err := p.Render(flavour, "1.2-3")
	treetest.Must(t, err)
	return files
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}
