package files

import (
	"io/fs"
	"os"
)

// Dir is os.DirFS for walking a user's tree: it also takes the names that are not UTF-8, which that refuses.
type Dir string

// Open implements fs.FS.
func (d Dir) Open(name string) (fs.File, error) { return os.Open(string(d) + "/" + name) }
