package devicecode

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
)

// debug/elf is of no use here: it needs the table of sections, which in a stream comes after all that it describes.

const (
	elfHeaderSize = 64
	maxDynamic    = 64 << 10
	maxLinkName   = 4096
	// Linkers put the dynamic strings early in the first segment, and patchelf in a writable one.
	keptOfFirstSegment    = 48 << 20
	keptOfWritableSegment = 16 << 20
)

// segment is an ELF program header.
type segment struct {
	kind                  elf.ProgType
	writable              bool
	offset, address, size uint64
}

// elfLayout is an ELF file's byte order and word size.
type elfLayout struct {
	order binary.ByteOrder
	width int
}

// word returns the i-th address-sized number in data.
func (l elfLayout) word(data []byte, i int) uint64 {
	if l.width == 4 {
		return uint64(l.order.Uint32(data[4*i:]))
	}
	return l.order.Uint64(data[8*i:])
}

// segments reads the program headers, which follow the ELF header.
func (p *parser) segments() (elfLayout, []segment) {
	head := p.peek(elfHeaderSize)
	l, entrySize, countAt, flagsAt, sizeAt := elfLayout{binary.LittleEndian, 8}, 56, 56, 4, 4
	if elf.Class(head[elf.EI_CLASS]) == elf.ELFCLASS32 {
		l.width, entrySize, countAt, flagsAt = 4, 32, 44, 24
	}
	if elf.Data(head[elf.EI_DATA]) == elf.ELFDATA2MSB {
		l.order = binary.BigEndian
	}
	start, count := int(min(l.word(head[24:], 1), windowSize)), int(l.order.Uint16(head[countAt:]))
	table := p.peek(start + count*entrySize)
	var segments []segment
	for at := start; len(segments) < count && at+entrySize <= len(table); at += entrySize {
		entry := table[at:]
		segments = append(segments, segment{
			kind: elf.ProgType(l.order.Uint32(entry)), writable: elf.ProgFlag(l.order.Uint32(entry[flagsAt:]))&elf.PF_W != 0,
			offset: l.word(entry, 1), address: l.word(entry, 2), size: l.word(entry, sizeAt),
		})
	}
	return l, segments
}

// prepareLinks is called at the start of an ELF file. Once the file has been read, the function that it returns
// gives the file's soname and needed libraries, or nil if it is not dynamically linked.
func (p *parser) prepareLinks() func() (*Object, error) {
	layout, segments := p.segments()
	var dynamic segment
	kept, writableLeft := &excerpts{}, uint64(keptOfWritableSegment)
	for _, s := range segments {
		switch {
		case s.kind == elf.PT_DYNAMIC && dynamic.size == 0:
			dynamic = s
		case s.kind == elf.PT_LOAD && s.offset == 0 && len(kept.parts) == 0:
			kept.want(0, min(s.size, keptOfFirstSegment))
		case s.kind == elf.PT_LOAD && s.writable && writableLeft > 0:
			size := min(s.size, writableLeft, keptOfWritableSegment/2)
			kept.want(s.offset, size)
			writableLeft -= size
		}
	}
	if dynamic.size == 0 { // as in a file of detached debug symbols
		return func() (*Object, error) { return nil, nil }
	}
	dynamic.size = min(dynamic.size, maxDynamic)
	var file io.ReaderAt = p.disk
	if p.disk == nil {
		kept.want(dynamic.offset, dynamic.size)
		kept.offer(0, p.peek(p.buffer.Buffered()))
		p.keep, file = kept, kept
	}
	return func() (*Object, error) { return readLinks(file, layout, segments, dynamic) }
}

func readLinks(file io.ReaderAt, layout elfLayout, segments []segment, dynamic segment) (*Object, error) {
	table := make([]byte, dynamic.size)
	if n, _ := file.ReadAt(table, int64(dynamic.offset)); n < len(table) {
		return nil, errors.New("the file is cut short")
	}
	values := map[elf.DynTag][]uint64{}
	for ; len(table) >= 2*layout.width && layout.word(table, 0) != 0; table = table[2*layout.width:] {
		tag := elf.DynTag(layout.word(table, 0))
		values[tag] = append(values[tag], layout.word(table, 1))
	}
	strings := uint64(MaxFileSize)
	for _, address := range values[elf.DT_STRTAB] {
		for _, s := range segments {
			if s.kind == elf.PT_LOAD && address-s.address < s.size {
				strings = s.offset + address - s.address
			}
		}
	}
	object, buffer := &Object{}, make([]byte, maxLinkName)
	for _, tag := range []elf.DynTag{elf.DT_SONAME, elf.DT_NEEDED} {
		for _, offset := range values[tag] {
			n, _ := file.ReadAt(buffer, int64(strings+offset))
			name, _, ended := bytes.Cut(buffer[:n], []byte{0})
			switch {
			case !ended:
				return nil, errors.New("their names are missing, or too far into the file")
			case tag == elf.DT_SONAME:
				object.Soname = string(name)
			default:
				object.Needed = append(object.Needed, string(name))
			}
		}
	}
	return object, nil
}

// excerpts keeps chosen parts of a stream as it passes.
type excerpts struct{ parts []excerpt }

type excerpt struct {
	start, end int64
	data       []byte
}

func (e *excerpts) want(offset, size uint64) {
	if offset <= MaxFileSize && size > 0 {
		e.parts = append(e.parts, excerpt{start: int64(offset), end: int64(offset + size)})
	}
}

// offer shows the stream's next bytes.
func (e *excerpts) offer(offset int64, data []byte) {
	for i := range e.parts {
		part := &e.parts[i]
		if from, to := max(offset, part.start), min(offset+int64(len(data)), part.end); from < to {
			if part.data == nil {
				part.data = make([]byte, 0, part.end-part.start)
			}
			part.data = append(part.data, data[from-offset:to-offset]...)
		}
	}
}

// ReadAt reads from whichever part holds the most at offset.
func (e *excerpts) ReadAt(p []byte, offset int64) (n int, err error) {
	for _, part := range e.parts {
		if offset >= part.start && offset-part.start < int64(len(part.data)) {
			n = max(n, copy(p, part.data[offset-part.start:]))
		}
	}
	if n < len(p) {
		err = io.EOF
	}
	return n, err
}
