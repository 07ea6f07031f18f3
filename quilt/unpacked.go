package quilt

import (
	"bytes"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/decompress"
	"github.com/gpudeb/gpudeb/internal/limits"
)

// Unpacked decompresses the patches of one series, and bounds what they expand to together.
// Its zero value is ready, and it is safe for concurrent use.
type Unpacked struct {
	mu    sync.Mutex // held while unpacking, so that only one patch at a time is outside the account
	sizes map[string]int
	total int
}

// Text returns the text of a patch that is stored in a file of the given name.
func (u *Unpacked) Text(file string, stored []byte) ([]byte, error) {
	if compressorOf(file) == nil || len(stored) == 0 {
		return stored, nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.sizes == nil {
		u.sizes = map[string]int{}
	}
	tooLarge := limits.TooLarge("the text of the compressed patches up to this one", limits.File).At(file, 0)
	tooLarge.Tag = finding.TagPatchTooLarge
	if u.total > limits.File {
		return nil, tooLarge
	}
	text, err := decompress.ReadAll(file, bytes.NewReader(stored))
	size := len(text)
	if finding.Is(err, finding.TagTooLarge) {
		size = limits.File + 1
	} else if err != nil {
		return nil, finding.Errorf("patch-unreadable", "cannot decompress the patch: %v", err).At(file, 0)
	}
	u.total += size - u.sizes[file]
	u.sizes[file] = size
	if u.total > limits.File {
		return nil, tooLarge
	}
	return text, nil
}
