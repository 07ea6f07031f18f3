package quilt

import (
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/patches"
)

// MaxUnpacked bounds what the compressed patches of one series expand to together.
const MaxUnpacked = patches.MaxSize

// Unpacked keeps the account of MaxUnpacked. Its zero value is ready, and it is safe for concurrent use.
type Unpacked struct {
	mu    sync.Mutex // held while unpacking, so that only one patch at a time is outside the account
	sizes map[string]int
	total int
}

// Text returns the text of a patch that is stored in file. It calls unpack if the file's name says that it is compressed.
func (u *Unpacked) Text(file string, stored []byte, unpack func() ([]byte, error)) ([]byte, error) {
	if compressorOf(file) == nil {
		return stored, nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.sizes == nil {
		u.sizes = map[string]int{}
	}
	if u.total <= MaxUnpacked {
		text, err := unpack()
		u.total += len(text) - u.sizes[file]
		if u.sizes[file] = len(text); err != nil || u.total <= MaxUnpacked {
			return text, err
		}
	}
	return nil, finding.Errorf(finding.TagPatchTooLarge, "with this one, the compressed patches unpack to more than the limit of %d MiB", MaxUnpacked>>20).At(file, 0)
}
