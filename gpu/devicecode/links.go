package devicecode

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// debug/elf is of no use here: it needs the table of sections, which in a stream comes after all that it describes.

const (
	elfHeaderSize = 64
	maxDynamic    = 64 << 10
	maxLinkName   = 4096
)

// segment is an ELF program header.
type segment struct {
	kind                  elf.ProgType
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
	l, entrySize, countAt := elfLayout{binary.LittleEndian, 8}, 56, 56
	if elf.Class(head[elf.EI_CLASS]) == elf.ELFCLASS32 {
		l.width, entrySize, countAt = 4, 32, 44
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
			kind: elf.ProgType(l.order.Uint32(entry)), offset: l.word(entry, 1), address: l.word(entry, 2), size: l.word(entry, 4),
		})
	}
	return l, segments
}

// prepareLinks is called at the start of an ELF file. Once the file has been read, the function that it returns
// gives the file's soname and needed libraries, or nil if it is not dynamically linked.
func (p *parser) prepareLinks() func() (*Object, error) {
	layout, segments := p.segments()
	at := slices.IndexFunc(segments, func(s segment) bool { return s.kind == elf.PT_DYNAMIC })
	if at < 0 || segments[at].size == 0 { // as in a file of detached debug symbols
		return func() (*Object, error) { return nil, nil }
	}
	dynamic := segments[at]
	dynamic.offset, dynamic.size = min(dynamic.offset, MaxFileSize), min(dynamic.size, maxDynamic)
	var file io.ReaderAt = p.disk
	if p.disk == nil {
		p.keep = newExcerpts(dynamic)
		p.keep.offer(0, p.peek(p.buffer.Buffered()))
		file = p.keep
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
				return nil, errors.New("their names cannot be found")
			case tag == elf.DT_SONAME:
				object.Soname = string(name)
			default:
				object.Needed = append(object.Needed, string(name))
			}
		}
	}
	return object, nil
}
