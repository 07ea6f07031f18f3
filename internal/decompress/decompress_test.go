package decompress

import (
	"bytes"
	"os/exec"
	"testing"
)

func TestWholeStreamsAreReadAndCutOnesRefused(t *testing.T) {
	text := bytes.Repeat([]byte("a line of text\n"), 100_000)
	for name, program := range map[string]string{"a.gz": "gzip", "a.bz2": "bzip2", "a.xz": "xz", "a.lzma": "lzma"} {
		cmd := exec.Command(program, "-c1")
		cmd.Stdin = bytes.NewReader(text)
		packed, err := cmd.Output()
		if err != nil {
			t.Fatal(program, err)
		}
		if got, err := ReadAll(name, bytes.NewReader(packed)); err != nil || !bytes.Equal(got, text) {
			t.Errorf("%s: got %d bytes, %v", name, len(got), err)
		}
		if _, err := ReadAll(name, bytes.NewReader(packed[:len(packed)/2])); err == nil {
			t.Errorf("%s: half of it was accepted", name)
		}
		unread, err := Reader(name, bytes.NewReader(packed))
		if err != nil || unread.Close() != nil {
			t.Errorf("%s: cannot be closed early: %v", name, err)
		}
	}
}
