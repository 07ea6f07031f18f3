package jail

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/gpudeb/gpudeb/internal/files"
)

// Wrapper is a script that takes the place of some of a system's programs, under every name that leads to them.
type Wrapper struct {
	Programs []string // patterns of absolute paths
	// Script has @REAL@ where it needs the program's Hidden path. Without a script the programs are only hidden.
	Script string
}

// Hidden is where a wrapped program is: still in its directory, by which it finds its other parts, but under a name
// that no search finds.
func Hidden(program string) string {
	return filepath.Join(filepath.Dir(program), "."+filepath.Base(program))
}

func (w Wrapper) programs() (found []string) {
	for _, pattern := range w.Programs {
		matches, _ := filepath.Glob(pattern)
		for _, program := range matches {
			info, err := os.Lstat(program)
			if err == nil && info.Mode().IsRegular() && !strings.HasPrefix(filepath.Base(program), ".") {
				found = append(found, program)
			}
		}
	}
	return found
}

// isWrapped reports whether a script that names the hidden program is in its place.
func isWrapped(program string) bool {
	script, _ := files.Read(files.Disk, program, 64<<10) // what is larger is no wrapper
	return strings.Contains(string(script), Hidden(program)) && files.Exists(Hidden(program))
}

// Install wraps the programs of the system that the process is in. Each can be run at every moment.
func (w Wrapper) Install() error {
	for _, program := range w.programs() {
		if !isWrapped(program) {
			if err := errors.Join(os.RemoveAll(Hidden(program)), os.Link(program, Hidden(program))); err != nil {
				return err
			}
		}
		if err := w.replace(program); err != nil {
			return err
		}
	}
	return nil
}

func (w Wrapper) replace(program string) error {
	if w.Script == "" {
		return os.Remove(program)
	}
	script := strings.ReplaceAll(w.Script, "@REAL@", Hidden(program))
	return renameio.WriteFile(program, []byte(script), 0o755,
		renameio.WithTempDir(filepath.Dir(program)), renameio.WithStaticPermissions(0o755))
}

// Remove puts back the programs that a script stands in for.
func (w Wrapper) Remove() {
	for _, program := range w.programs() {
		if isWrapped(program) {
			_ = os.Rename(Hidden(program), program) // if this fails the script stays, and still runs the program
		}
	}
}
