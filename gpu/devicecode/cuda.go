package devicecode

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// NVIDIA does not publish the layout of a fat binary. This is what nvcc 11.8 to 13.0 write, checked against cuobjdump.
const (
	fatBinaryMagic      = "\x50\xed\x55\xba\x01\x00\x10\x00" // the number, version 1, and the header's size
	fatBinaryHeaderSize = 16                                 // after the magic, the size of all entries
	entryHeaderSize     = 64                                 // at least

	entryPTX   = 1
	entryCubin = 2

	flagLZ4        = 0x2000
	flagZstd       = 0x8000
	flagOneGPU     = 0x100000 // sm_90a
	flagOneFamily  = 0x200000 // sm_100f
	hollowCubinMax = 4 << 10  // no cubin without kernels has been seen above 2 KiB
	maxCubinRead   = 16 << 20 // how much of a cubin is searched for its notes
)

// entry is the header of one image in a fat binary.
type entry struct {
	kind           uint16
	headerSize     uint64
	size           uint64
	compressedSize uint64
	plainSize      uint64
	version        gpu.Release // of the PTX language, in a PTX entry
	arch           uint32
	flags          uint64
}

// parseEntry reads a header, if a sound entry of at most room bytes starts at data.
func parseEntry(data []byte, room uint64) (entry, bool) {
	if len(data) < entryHeaderSize {
		return entry{}, false
	}
	e := entry{
		kind: le.Uint16(data), headerSize: uint64(le.Uint32(data[4:])), size: le.Uint64(data[8:]),
		compressedSize: uint64(le.Uint32(data[16:])), plainSize: le.Uint64(data[56:]),
		version: gpu.Release{Major: int(le.Uint16(data[26:])), Minor: int(le.Uint16(data[24:]))},
		arch:    le.Uint32(data[28:]), flags: le.Uint64(data[40:]),
	}
	if e.flags&(flagLZ4|flagZstd) == 0 {
		e.compressedSize, e.plainSize = e.size, e.size
	}
	fits := e.headerSize >= entryHeaderSize && e.headerSize <= room && e.size <= room-e.headerSize
	return e, data[3] == 1 && fits && e.arch < 10000
}

func (e entry) target() string {
	switch {
	case e.flags&flagOneGPU != 0:
		return fmt.Sprintf("sm_%da", e.arch)
	case e.flags&flagOneFamily != 0:
		return fmt.Sprintf("sm_%df", e.arch)
	}
	return fmt.Sprintf("sm_%d", e.arch)
}

// readFatBinary takes the targets from the entries' headers, which are never compressed.
func (p *parser) readFatBinary() error {
	start, head := p.offset, p.peek(fatBinaryHeaderSize+entryHeaderSize)
	if len(head) < fatBinaryHeaderSize {
		return nil
	}
	left := le.Uint64(head[8:])
	if _, sound := parseEntry(head[fatBinaryHeaderSize:], left); !sound {
		return nil
	}
	p.skip(fatBinaryHeaderSize)
	m, emptyPTX := module{hollow: true}, false
	for left > 0 {
		e, sound := parseEntry(p.peek(entryHeaderSize), left)
		if err := p.count(); err != nil {
			return err
		}
		if sound && e.kind == entryPTX { // the rest of its header holds the assembler's options
			m.relocatable = bytes.Contains(p.peek(int(min(e.headerSize, firstRead))), []byte("--compile-only"))
		}
		if sound {
			p.skip(e.headerSize)
			p.readEntry(e, &m)
			if m.hollow && e.kind == entryPTX && max(e.plainSize, e.compressedSize) <= hollowCubinMax {
				emptyPTX = isHollowPTX(p.image(e))
			}
			sound = p.skip(e.size)
		}
		if !sound {
			return damaged("the CUDA fat binary at byte %d is cut short or damaged", start)
		}
		left -= e.headerSize + e.size
	}
	m.hollow = m.hollow && (len(m.code) > 0 || emptyPTX)
	return p.add(m)
}

// readEntry adds an entry to a module. It opens an image only to learn something new.
func (p *parser) readEntry(e entry, m *module) {
	if e.kind != entryPTX && e.kind != entryCubin {
		return // such as code for link-time optimisation, which no GPU runs
	}
	targets := &m.code
	if e.kind == entryPTX {
		targets = &m.ptx
	}
	if len(*targets) <= limits.Choices && !slices.Contains(*targets, e.target()) {
		*targets = append(*targets, e.target())
	}
	if e.kind == entryPTX {
		if p.file.BuiltWith == "" {
			p.file.BuiltWith = cudaName(gpu.CUDAOfPTX(e.version))
		}
		return
	}
	const looksForRelease = 16
	mayBeHollow := m.hollow && e.plainSize <= hollowCubinMax
	mayTellRelease := p.file.BuiltWith == "" && p.pieces <= looksForRelease
	if !mayBeHollow && !mayTellRelease || max(e.plainSize, e.size) > maxCubinRead || e.compressedSize > e.size {
		m.hollow = false
		return
	}
	cubin := p.image(e)
	m.hollow = mayBeHollow && bytes.HasPrefix(cubin, []byte(elf.ELFMAG)) && !bytes.Contains(cubin, []byte(".text."))
	if p.file.BuiltWith == "" {
		p.file.BuiltWith = cudaName(cubinRelease(cubin))
	}
}

// isHollowPTX reports whether nvcc wrote PTX for a source file that has no device code.
func isHollowPTX(ptx []byte) bool {
	return bytes.Contains(ptx, []byte(".address_size")) &&
		!bytes.Contains(ptx, []byte(".entry")) && !bytes.Contains(ptx, []byte(".func"))
}

func cudaName(release gpu.Release) string {
	if release.IsZero() {
		return ""
	}
	return "cuda " + release.String()
}

// newCubinABI is the ELF ABI version that came with CUDA 12.8, which moved the target and the release.
const newCubinABI = 8

func cubinRelease(cubin []byte) gpu.Release {
	if len(cubin) < elfHeaderSize {
		return gpu.Release{}
	}
	version := int(le.Uint32(cubin[20:]))
	if cubin[elf.EI_ABIVERSION] < newCubinABI && version >= 80 && version < 1000 {
		return gpu.Release{Major: version / 10, Minor: version % 10}
	}
	return statedRelease(cubin)
}

// statedRelease finds the line with which CUDA's tools sign their output.
func statedRelease(data []byte) gpu.Release {
	release, _ := gpu.ParseRelease(wordAfter(data, "Cuda compilation tools, release "))
	return release
}

// wordAfter returns the letters, digits and "_.:+-" that follow the first prefix in data.
func wordAfter(data []byte, prefix string) string {
	_, rest, _ := bytes.Cut(data, []byte(prefix))
	rest = rest[:min(len(rest), 128)]
	return string(rest[:len(rest)-len(bytes.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz0123456789_.:+-"))])
}

func (p *parser) parseCubin() error {
	cubin := p.peek(maxCubinRead)
	flags := le.Uint32(cubin[48:])
	if elf.Class(cubin[elf.EI_CLASS]) == elf.ELFCLASS32 {
		flags = le.Uint32(cubin[36:])
	}
	arch, oneGPU := flags&0xff, flags&0x800 != 0
	if cubin[elf.EI_ABIVERSION] >= newCubinABI {
		arch, oneGPU = flags>>8&0xff, flags&0x8 != 0
	}
	target := fmt.Sprintf("sm_%d", arch)
	// From CUDA 13 the flags no longer tell sm_100 from sm_100a, but a note holds the assembler's options.
	if suffix := wordAfter(cubin, "-arch "+target); suffix == "a" || suffix == "f" {
		target += suffix
	} else if oneGPU {
		target += "a"
	}
	hollow := len(cubin) <= hollowCubinMax && bytes.Contains(cubin, []byte(".nv.info")) &&
		!bytes.Contains(cubin, []byte(".text."))
	p.file.Loose, p.file.BuiltWith = true, cudaName(cubinRelease(cubin))
	return p.add(module{code: []string{target}, hollow: hollow})
}

// parsePTX reads the directives with which PTX must begin. Other formats use the name .ptx too.
func (p *parser) parsePTX() error {
	head := p.peek(windowSize)
	release := statedRelease(head)
	for line := range bytes.Lines(head) {
		code, _, _ := strings.Cut(strings.TrimPrefix(string(line), plaintext.BOM), "//")
		words := strings.Fields(strings.ReplaceAll(code, ",", " "))
		if len(words) < 2 {
			continue
		}
		if version, err := gpu.ParseRelease(words[1]); words[0] == ".version" && err == nil && release.IsZero() {
			release = gpu.CUDAOfPTX(version)
		}
		if words[0] != ".target" {
			continue
		}
		for _, word := range words[1:] {
			if target := strings.Replace(word, "compute_", "sm_", 1); gpu.ToolkitOf(target) == gpu.CUDA {
				p.file.Loose, p.file.BuiltWith = true, cudaName(release)
				hollow := len(head) <= hollowCubinMax && !statedRelease(head).IsZero() && isHollowPTX(head)
				return p.add(module{ptx: []string{target}, hollow: hollow})
			}
		}
	}
	return errUnknownFormat
}
