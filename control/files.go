package control

import (
	"io/fs"
	"path"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/patches"
)

const (
	controlFile  = "debian/control"
	variantsFile = "debian/variants"
	rulesFile    = "debian/rules"
	testsFile    = "debian/tests/control"
	settingsFile = "debian/gpu.mk"
)

// checkSizes refuses a file that is too large before anything copies it.
func (f Files) checkSizes() error {
	for _, name := range []string{controlFile, variantsFile, rulesFile, settingsFile, testsFile} {
		if len(f.Follow(name).Content()) > limits.Text {
			return limits.TooLarge("the file", limits.Text).At(name, 0)
		}
	}
	return nil
}

// Files holds a packaging's files and symbolic links by their paths from the tree's root, such as "debian/control".
// The blobs are shared between copies, and never changed.
type Files map[string]*patches.Blob

// Content returns a file's bytes, following links that stay within f. The error is a finding.
func (f Files) Content(name string) ([]byte, error) {
	switch blob := f.Follow(name); {
	case blob != nil:
		return blob.Data, nil
	case f[name] != nil:
		return nil, finding.Errorf("missing-file", "the link to %s leads to no file in debian/", f[name].Data).
			At(name, 0).Remedyf("replace the link with what it leads to")
	}
	return nil, finding.Errorf("missing-file", "the file is missing").At(name, 0)
}

// Follow returns the regular file that name leads to, or nil. The files are in memory, where os.Root cannot serve.
func (f Files) Follow(name string) *patches.Blob {
	for range limits.Depth {
		blob := f[name]
		if !blob.IsLink() {
			return blob
		}
		if path.IsAbs(string(blob.Data)) {
			break
		}
		name = path.Join(path.Dir(name), string(blob.Data))
	}
	return nil
}

// Put makes name a regular file that holds data, and keeps its mode if it was one already.
func (f Files) Put(name string, data []byte) {
	mode := fs.FileMode(0o644)
	if old := f.Follow(name); old != nil {
		mode = old.Mode
	}
	f[name] = &patches.Blob{Data: data, Mode: mode}
}

// text is a file's content, or "" if there is none.
func (f Files) text(name string) string { return string(f.Follow(name).Content()) }
