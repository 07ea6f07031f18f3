package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
)

// sourcePackage is a .dsc and the files beside it.
type sourcePackage struct {
	dsc           string
	name, version string
	files         []string // names, the .dsc's included
}

func readSourcePackage(dsc string) (sourcePackage, error) {
	dsc, err := filepath.Abs(dsc)
	if err != nil {
		return sourcePackage{}, err
	}
	fields, names, err := readFileList(filepath.Dir(dsc), filepath.Base(dsc))
	if err != nil {
		return sourcePackage{}, err
	}
	s := sourcePackage{dsc: dsc, name: fields.Get("Source"), version: fields.Get("Version"), files: names}
	if !isPlainName(s.name) || !isPlainName(s.version) {
		return s, finding.Errorf("bad-dsc", "no valid Source and Version").At(dsc, fields.Line())
	}
	return s, nil
}

// readFileList reads a .dsc or .changes. It returns the names of the files that it lists, and then its own.
func readFileList(dir, name string) (*deb822.Paragraph, []string, error) {
	data, err := files.ReadUpTo(filepath.Join(dir, name), limits.Text)
	if err != nil {
		return nil, nil, err
	}
	parsed, err := deb822.Parse(name, data)
	if err != nil {
		return nil, nil, err
	}
	if len(parsed.Paragraphs) == 0 {
		return nil, nil, finding.Errorf("bad-file-list", "the file is empty").At(name, 0)
	}
	fields := parsed.Paragraphs[0]
	var names []string
	for line := range strings.Lines(fields.Get("Files")) {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		listed := words[len(words)-1]
		if !isPlainName(listed) {
			return nil, nil, finding.Errorf("bad-file-list", "%q is not the name of a file beside it", listed).At(name, fields.Field("Files").Line)
		}
		names = append(names, listed)
	}
	return fields, append(names, name), nil
}

func isPlainName(name string) bool {
	return name != "" && name[0] != '.' && name[0] != '-' && !strings.Contains(name, "/")
}

// treeName is the name that dpkg-source and sbuild give the unpacked source. It can end up in the binaries.
func (s sourcePackage) treeName() string {
	upstream := s.version
	if _, rest, hasEpoch := strings.Cut(upstream, ":"); hasEpoch {
		upstream = rest
	}
	if dash := strings.LastIndex(upstream, "-"); dash >= 0 {
		upstream = upstream[:dash]
	}
	return s.name + "-" + upstream
}

// stageSource copies the source package into a new directory, to be built there.
func (j *job) stageSource() (string, error) {
	dir, err := j.newDir("build")
	if err != nil {
		return "", err
	}
	for _, name := range j.source.files {
		if err := files.Copy(filepath.Join(filepath.Dir(j.source.dsc), name), filepath.Join(dir, name), 0o644); err != nil {
			return "", fmt.Errorf("copying the files of %s: %w", j.source.dsc, err)
		}
	}
	return dir, nil
}

// collect copies the .changes in dir, and what it lists, to the output directory.
// The package's own code made all of them, so none may be a link, or replace a file that is not a build's.
func (j *job) collect(dir string) error {
	found, err := fs.Glob(os.DirFS(dir), "*_"+j.Target.Arch+".changes")
	if err != nil || len(found) != 1 || !isRegular(dir, found[0]) {
		return finding.Errorf(TagBuildFailed, "the build did not leave exactly one .changes file")
	}
	_, names, err := readFileList(dir, found[0])
	if err != nil {
		return err
	}
	for _, name := range names {
		if !isRegular(dir, name) || !strings.Contains(name, "_") || slices.Contains(j.source.files, name) {
			return finding.Errorf(TagBuildFailed, "%s lists %s, which is not a result named PACKAGE_VERSION_ARCH in a plain file", found[0], name)
		}
	}
	for _, name := range names {
		path, partial := filepath.Join(j.Out, name), filepath.Join(j.Out, "."+name+".partial")
		os.Remove(partial) // a killed run's
		if err := files.Copy(filepath.Join(dir, name), partial, 0o666); err != nil {
			return err
		}
		if err := os.Rename(partial, path); err != nil {
			return err
		}
		j.result.Files, j.result.Changes = append(j.result.Files, path), path
	}
	return nil
}

func isRegular(dir, name string) bool {
	info, err := os.Lstat(filepath.Join(dir, name))
	return err == nil && info.Mode().IsRegular()
}

// writeFiles writes text files under dir, with the modes that a system's files have whatever the umask.
// A text that starts with #! is executable.
func writeFiles(dir string, texts map[string]string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, text := range texts {
		mode := os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(text), mode), root.Chmod(name, mode))
	}
	return err
}
