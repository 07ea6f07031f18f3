package quilt

import (
	"testing"

	"github.com/gpudeb/gpudeb/finding"
)

func TestCompressedPatchesShareOneLimit(t *testing.T) {
	var account Unpacked
	half := make([]byte, MaxUnpacked/2)
	for _, step := range []struct {
		file    string
		refused bool
	}{{"a.gz", false}, {"a.gz", false}, {"b.xz", false}, {"c.gz", true}, {"plain.patch", false}} {
		_, err := account.Text(step.file, []byte("stored"), func() ([]byte, error) { return half, nil })
		if refused := finding.From(err) != nil; refused != step.refused {
			t.Errorf("%s: got %v", step.file, err)
		}
	}
}
