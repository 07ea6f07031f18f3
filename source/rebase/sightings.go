package rebase

import (
	"bytes"
	"encoding/gob"
	"slices"

	"github.com/gpudeb/gpudeb/internal/stage"
	"github.com/gpudeb/gpudeb/patches/carry"
)

// sightingsFile spares each step after the first a search of both releases. It can be derived again,
// so its name holds its version and damage only costs that search.
const sightingsFile = StateDir + "/sightings-1"

func loadSightings(t *stage.Tree) (found carry.Sightings) {
	file, _ := t.Read(sightingsFile)
	if file == nil || gob.NewDecoder(bytes.NewReader(file.Data)).Decode(&found) != nil {
		return carry.Sightings{}
	}
	for _, holders := range found.Holders {
		if slices.ContainsFunc(holders, func(i int32) bool { return i < 0 || int(i) >= len(found.Files) }) {
			return carry.Sightings{}
		}
	}
	return found
}

// saveSightings stores found if it says more than what is stored.
func saveSightings(t *stage.Tree, found, stored carry.Sightings) error {
	if len(found.Files) == len(stored.Files) && len(found.NewNames) == len(stored.NewNames) && len(found.OldNames) == len(stored.OldNames) {
		return nil
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(found); err != nil {
		return err
	}
	return t.Write(sightingsFile, stage.File{Data: data.Bytes()})
}
