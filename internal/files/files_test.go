package files

import (
	"path/filepath"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
)

func TestReadStopsPastTheLimit(t *testing.T) {
	if _, err := Read(Disk, "/dev/zero", 10); !finding.Is(err, finding.TagTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestCopyReplacesNothingAndLeavesNoPart(t *testing.T) {
	to := filepath.Join(t.TempDir(), "copy")
	if err := Copy("absent", to, 0o644); err == nil || Exists(to) {
		t.Errorf("copying a missing file: %v; left a file: %v", err, Exists(to))
	}
	if err := errorOfSecondCopy(t, to); err == nil {
		t.Error("a second copy replaced the first")
	}
	got, _, _ := SHA256(to)
	if want, _, _ := SHA256("files.go"); got != want {
		t.Errorf("the copy has the checksum %s, want %s", got, want)
	}
}

func errorOfSecondCopy(t *testing.T, to string) error {
	if err := Copy("files.go", to, 0o644); err != nil {
		t.Fatal(err)
	}
	return Copy("files_test.go", to, 0o644)
}
