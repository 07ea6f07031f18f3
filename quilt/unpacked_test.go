package quilt

import (
	"bytes"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/klauspost/compress/zstd"
)

func TestCompressedPatchesShareOneLimit(t *testing.T) {
	var account Unpacked
	encoder, err := zstd.NewWriter(nil)
	must(t, err)
	half := bytes.Repeat(encoder.EncodeAll(make([]byte, 1<<20), nil), limits.File>>21)
	for _, step := range []struct {
		file    string
		refused bool
	}{{"a.zst", false}, {"a.zst", false}, {"b.zst", false}, {"c.zst", true}, {"plain.patch", false}} {
		if _, err := account.Text(step.file, half); finding.Is(err, finding.TagPatchTooLarge) != step.refused {
			t.Errorf("%s: got %v", step.file, err)
		}
	}
}
