package devicecode

import (
	"bytes"
	"io"

	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const zstdMagic = "\x28\xb5\x2f\xfd"

// image returns a fat binary's image, or what comes before any damage in it.
func (p *parser) image(e entry) []byte {
	stored := p.peek(int(e.compressedSize))
	switch {
	case e.flags&flagZstd != 0:
		return p.unzip(stored, true, int(e.plainSize))
	case e.flags&flagLZ4 != 0:
		plain := make([]byte, e.plainSize)
		n, _ := lz4.UncompressBlock(stored, plain)
		return plain[:n]
	}
	return stored
}

// unzip returns up to the first n bytes of a zstd or zlib stream.
func (p *parser) unzip(stored []byte, isZstd bool, n int) []byte {
	var r io.Reader
	var err error
	switch source := bytes.NewReader(stored); {
	case !isZstd:
		r, err = zlib.NewReader(source)
	case p.zstd == nil: // without concurrency it needs no closing
		p.zstd, err = zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(limits.File))
		r = p.zstd
	default:
		r, err = p.zstd, p.zstd.Reset(source)
	}
	if err != nil {
		return nil
	}
	plain, _ := io.ReadAll(io.LimitReader(r, int64(n)))
	return plain
}
