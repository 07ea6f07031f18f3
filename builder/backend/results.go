package backend

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// collect copies the .changes in dir, and what it lists, to the output directory. The package's own code made all of
// them, so none may be a link, or replace a file that is there, such as the source package's .changes.
func (j *Job) collect(dir string) error {
	isRegular := func(name string) bool {
		info, err := os.Lstat(filepath.Join(dir, name))
		return err == nil && info.Mode().IsRegular()
	}
	found, err := fs.Glob(os.DirFS(dir), "*_"+j.Target.Arch+".changes")
	if err != nil || len(found) != 1 || !isRegular(found[0]) {
		return finding.Errorf(finding.TagBuildFailed, "the build did not leave exactly one .changes file")
	}
	changes, err := dsc.Read(filepath.Join(dir, found[0]))
	if err != nil {
		return err
	}
	for _, name := range changes.Names() {
		if !isRegular(name) || !strings.Contains(name, "_") {
			return finding.Errorf("bad-result",
				"%s lists %s, which is not a result named PACKAGE_VERSION_ARCH in a plain file", found[0], name)
		}
		if slices.Contains(j.Source.Names(), name) || files.Exists(filepath.Join(j.Out, name)) {
			return finding.Errorf("bad-result", "%s lists %s, which would replace a file of that name", found[0], name)
		}
	}
	if err := os.MkdirAll(filepath.Clean(j.Out), 0o777); err != nil {
		return err
	}
	for _, name := range changes.Names() {
		path := filepath.Join(j.Out, name)
		if err := files.Copy(changes.Beside(name), path, 0o666); err != nil {
			return err
		}
		j.result.Files, j.result.Changes = append(j.result.Files, path), path
	}
	return nil
}
