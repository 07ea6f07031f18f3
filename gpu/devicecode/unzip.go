package devicecode

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	zstdMagic = "\x28\xb5\x2f\xfd"
	// maxZstdWindow is what clang uses for large bundles. Little of it is touched, as only their start is read.
	maxZstdWindow = 128 << 20
)

// unzipper decompresses pieces of device code, keeping its decoder from one to the next.
// Where a piece is damaged, its methods return what came before the damage.
type unzipper struct{ zstd *zstd.Decoder }

// image returns a fat binary's image.
func (u *unzipper) image(stored []byte, e entry) []byte {
	switch {
	case e.flags&flagZstd != 0:
		return u.start(stored, true, int(e.plainSize))
	case e.flags&flagLZ4 != 0:
		plain := make([]byte, e.plainSize)
		n, _ := lz4.UncompressBlock(stored, plain)
		return plain[:n]
	}
	return stored
}

// start returns up to the first n bytes of a zstd or zlib stream.
func (u *unzipper) start(stored []byte, isZstd bool, n int) []byte {
	var r io.Reader
	var err error
	switch source := bytes.NewReader(stored); {
	case !isZstd:
		r, err = zlib.NewReader(source)
	case u.zstd == nil:
		u.zstd, err = zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		r = u.zstd
	default:
		r, err = u.zstd, u.zstd.Reset(source)
	}
	if err != nil {
		return nil
	}
	plain := make([]byte, n)
	n, _ = io.ReadFull(r, plain)
	return plain[:n]
}

func (u *unzipper) close() {
	if u.zstd != nil {
		u.zstd.Close()
	}
}
