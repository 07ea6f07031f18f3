// Package decompress reads the compression formats that Debian's files and quilt's patches use.
package decompress

import (
	"compress/bzip2"
	"context"
	"fmt"
	"io"
	"path"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// Reader decompresses r as the ending of name says. With any other ending it returns r's bytes as they are.
// The result must be closed, which does not close r.
func Reader(name string, r io.Reader) (io.ReadCloser, error) {
	switch path.Ext(name) {
	case ".gz", ".tgz":
		return gzip.NewReader(r)
	case ".bz2", ".tbz", ".tbz2":
		return io.NopCloser(bzip2.NewReader(r)), nil
	case ".xz", ".txz", ".lzma":
		return through(r, tool.Xz, "-dc", "--threads=0", fmt.Sprint("--memlimit-decompress=", limits.File))
	case ".lz":
		return through(r, tool.Lzip, "-dc")
	case ".lz4":
		return io.NopCloser(lz4.NewReader(r)), nil
	case ".zst", ".tzst":
		decoder, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(limits.File))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

// ReadAll returns what Reader gives. More than limits.File is a finding.
func ReadAll(name string, r io.Reader) ([]byte, error) {
	plain, err := Reader(name, r)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	return limits.ReadAll(name, plain, limits.File)
}

func through(r io.Reader, program tool.Tool, args ...string) (io.ReadCloser, error) {
	cmd := program.Command(context.Background(), args...)
	cmd.Stdin, cmd.Env = r, append(cmd.Env, "XZ_OPT=", "XZ_DEFAULTS=")
	return tool.Stream(cmd)
}
