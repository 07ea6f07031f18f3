package result

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func decode(t *testing.T, dir string) (value any) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, FileName))
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// The sample is a real build's record. It must never be changed.
func TestFormat1OpensWhole(t *testing.T) {
	const sample = "testdata/format1"
	r, err := Read(sample)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := r.Write(dir); err != nil {
		t.Fatal(err)
	}
	if got, want := decode(t, dir), decode(t, sample); !reflect.DeepEqual(got, want) {
		t.Errorf("read and written again it is\n%v\nwant\n%v", got, want)
	}
}

func TestOtherFilesAreRefusedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"format": 3, "id": ["a"]}`: "written by a later gpudeb",
		`{"format": 1, "id": "a/b"`:  "not a result",
		`{"name": "something else"}`: "lacks a format",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func ExampleRead() {
	r, _ := Read("testdata/format1")
	fmt.Println(r.ID, r.Version, r.Status, r.DeviceCode[0].Code)
	// Output: trixie/cuda 1.0-1~bpo13+1+cuda12.4 built [sm_70 sm_80 sm_90]
}
