package files

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// WriteTexts writes files under dir, with the modes that a system's files have whatever the umask.
// A text that starts with #! is executable. No name or link leads out of dir.
func WriteTexts(dir string, texts map[string]string) error {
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
		err = errors.Join(err,
			root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(text), mode), root.Chmod(name, mode))
	}
	return err
}
