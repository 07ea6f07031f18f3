// Package decompress reads the compression formats that Debian's files use.
package decompress

import (
	"compress/bzip2"
	"io"
	"path"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/xi2/xz"
)

// maxWindow bounds the memory that a stream's header can demand. xz -9 needs 64 MiB, zstd --ultra 128 MiB.
const maxWindow = 128 << 20

// Reader decompresses r as the ending of name says. With any other ending it returns r's bytes as they are.
// Closing the result does not close r.
func Reader(name string, r io.Reader) (io.ReadCloser, error) {
	switch path.Ext(name) {
	case ".gz", ".tgz":
		return gzip.NewReader(r)
	case ".bz2", ".tbz", ".tbz2":
		return io.NopCloser(bzip2.NewReader(r)), nil
	case ".xz", ".txz":
		decoder, err := xz.NewReader(r, maxWindow)
		return io.NopCloser(decoder), err
	case ".lz4":
		return io.NopCloser(lz4.NewReader(r)), nil
	case ".zst", ".tzst":
		decoder, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}
