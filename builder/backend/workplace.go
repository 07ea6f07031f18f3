package backend

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/source/dsc"
)

// What a workplace holds, besides cache.KeptName and cache.PinName.
const (
	buildName    = "build" // the source package, its tree and the results
	logName      = "log"
	stampsName   = "stamps"    // the tree's files before the first shell
	originalName = ".original" // in buildName: the source, unpacked once more to compare with
)

// workplace is the entry of the cache in which a cell is built. It is removed afterwards, unless the build failed.
type workplace struct {
	dir     string
	tree    string // the name of the source tree
	inputs  string // identifies all that goes into the build
	failure error  // set if it holds the tree of a failed build from the same inputs
}

// takeWorkplace first saves any edits that a killed run has left there.
// While another run has the cell's entry, this one builds in scratch space.
func (j *Job) takeWorkplace(b Backend) (*workplace, error) {
	source, _, err := files.SHA256(j.Dsc)
	if err != nil {
		return nil, err
	}
	inputs := fmt.Appendln(nil, source, j.Base.Key(), j.Solution.Key(), j.Profiles, j.Options, j.Draft)
	place := &workplace{tree: j.treeName(), inputs: fmt.Sprintf("%x", sha256.Sum256(inputs))}
	name := strings.Join([]string{j.Source.Source, j.Target.Suite.Codename, j.Variant, j.Target.Arch, b.String()}, "_")
	dir, taken, err := j.cache.Take(cache.Builds, name)
	if err == nil && !taken {
		dir, err = j.Workspace.NewDir("build")
	}
	if err != nil {
		return nil, err
	}
	place.dir, j.workplace = dir, place
	if files.Exists(place.path(cache.PinName)) {
		if err := j.saveEdits(place); err != nil {
			return nil, err
		}
	}
	if kept, _ := os.ReadFile(place.path(cache.KeptName)); string(kept) == place.inputs {
		place.failure = finding.Errorf(finding.TagBuildFailed, "dpkg-buildpackage failed")
	}
	return place, nil
}

func (w *workplace) path(name string) string { return filepath.Join(w.dir, name) }

// fill replaces what the workplace holds with a copy of the source package.
func (w *workplace) fill(source *dsc.Manifest) error {
	for _, name := range []string{cache.KeptName, stampsName, buildName} {
		if err := jail.RemoveAll(w.path(name)); err != nil {
			return err
		}
	}
	if err := errors.Join(os.Mkdir(w.path(buildName), 0o755), os.Chmod(w.path(buildName), 0o755)); err != nil {
		return err
	}
	for _, name := range source.Names() {
		if err := files.Copy(source.Beside(name), filepath.Join(w.path(buildName), name), 0o644); err != nil {
			return fmt.Errorf("copying the files of %s: %w", source.Path, err)
		}
	}
	return nil
}

// keep marks the workplace as that of a failed build. On a full disk it cannot, and the tree then makes room.
func (w *workplace) keep() {
	_ = renameio.WriteFile(w.path(cache.KeptName), []byte(w.inputs), 0o644, renameio.WithTempDir(w.dir))
}

func (w *workplace) leave() {
	if !files.Exists(w.path(cache.KeptName)) {
		_ = jail.RemoveAll(w.dir) // what stays is left to the next trim
	}
}
