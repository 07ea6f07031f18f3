// Package stored reads the JSON files that gpudeb writes for its later runs.
package stored

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// Read decodes a file whose key "format" is at most the given one. what names the kind of file, as in "a plan".
func Read(path, what string, format int, value any) error {
	data, err := files.Read(files.Disk, path, limits.File)
	if err != nil {
		return err
	}
	if bytes.Count(data, []byte(","))+bytes.Count(data, []byte("{")) > limits.Entries { // each costs far more than a byte
		return limits.TooMany("values", limits.Entries).At(path, 0)
	}
	if err := plaintext.Check(path, data, limits.File); err != nil {
		return err
	}
	data = bytes.TrimPrefix(data, []byte(plaintext.BOM))
	var head struct{ Format int }
	err = json.Unmarshal(data, &head)
	switch {
	case head.Format > format:
		return fmt.Errorf("%s: written by a later gpudeb, in format %d\n  upgrade gpudeb to read it", path, head.Format)
	case err == nil && head.Format < 1:
		err = errors.New("it lacks a format")
	case err == nil:
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return fmt.Errorf("%s: not %s: %w", path, what, err)
	}
	return nil
}
