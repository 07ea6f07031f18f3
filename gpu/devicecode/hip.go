package devicecode

import (
	"bytes"
	"debug/elf"
	"path"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/limits"
)

// The layouts are LLVM's, for clang-offload-bundler and the AMDGPU back end, checked against clang 17 and 21.
const (
	bundleMagic           = "__CLANG_OFFLOAD_BUNDLE__"
	compressedBundleMagic = "CCOB"
	bundleEntrySize       = 24 // offset, size, and the length of the name that follows
	maxBundleName         = 200
	maxBundleHeader       = len(bundleMagic) + 8 + (limits.Choices+1)*(bundleEntrySize+maxBundleName)
)

// parseBundle reads a bundle's table, if a sound one starts at data, and gives the whole bundle's size.
func parseBundle(data []byte) (m module, size uint64, sound bool) {
	whole := data
	data, sound = bytes.CutPrefix(data, []byte(bundleMagic))
	if !sound || len(data) < 8 {
		return module{}, 0, false
	}
	count, data := le.Uint64(data), data[8:]
	for range count {
		if len(data) < bundleEntrySize {
			return module{}, 0, false
		}
		offset, length, nameLength := le.Uint64(data), le.Uint64(data[8:]), le.Uint64(data[16:])
		data = data[bundleEntrySize:]
		if nameLength == 0 || nameLength > uint64(min(maxBundleName, len(data))) || max(offset, length) > limits.Binary {
			return module{}, 0, false
		}
		if length > 0 {
			m.addBundled(string(data[:nameLength]))
			size = max(size, offset+length)
		}
		data = data[nameLength:]
	}
	m.hollow = size <= uint64(len(whole)) && isHollowAMD(whole[:size])
	return m, size, true
}

// isHollowAMD reports whether code objects have their list of kernels, but no kernel's descriptor.
func isHollowAMD(code []byte) bool {
	return bytes.Contains(code, []byte("amdhsa.kernels")) && !bytes.Contains(code, []byte(".kd"))
}

// addBundled adds the target in an entry's name, such as hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-.
func (m *module) addBundled(name string) {
	_, target, _ := strings.Cut(name, "-amd-amdhsa-")
	target = strings.TrimPrefix(strings.TrimPrefix(target, "unknown"), "-")
	if target == gpu.AMDSPIRV {
		m.ptx = append(m.ptx, target)
	} else if gpu.ToolkitOf(target) == gpu.HIP {
		m.code = append(m.code, target)
	}
}

func (p *parser) readBundle() error {
	start := p.offset
	m, size, sound := parseBundle(p.peek(firstRead))
	if !sound || size <= windowSize { // a small one may have no kernels
		m, size, sound = parseBundle(p.peek(max(maxBundleHeader, int(min(size, windowSize)))))
	}
	switch {
	case sound && !p.skip(size):
		return damaged("the HIP bundle at byte %d is cut short", start)
	case !sound && p.relocatable: // with -fgpu-rdc, the magic and the entry name a section for each target
		m.addBundled(wordAfter(p.peek(maxBundleName), bundleMagic))
	}
	return p.add(m)
}

// readCompressedBundle decompresses only the table at the bundle's start.
func (p *parser) readCompressedBundle() error {
	const zlibMethod, zstdMethod, longestHeader = 0, 1, 32
	start, head := p.offset, p.peek(longestHeader+len(zstdMagic))
	if len(head) < longestHeader+len(zstdMagic) {
		return nil
	}
	var headerSize int
	var size uint64
	switch le.Uint16(head[4:]) {
	case 1:
		headerSize = 20 // and no size, so the search goes on through the compressed bytes
	case 2:
		headerSize, size = 24, uint64(le.Uint32(head[8:]))
	case 3:
		headerSize, size = longestHeader, le.Uint64(head[8:])
	default:
		return nil
	}
	method := le.Uint16(head[6:])
	isZstd := method == zstdMethod && bytes.HasPrefix(head[headerSize:], []byte(zstdMagic))
	if isZlib := method == zlibMethod && head[headerSize] == 0x78; !isZstd && !isZlib {
		return nil
	}
	stored := p.peek(windowSize)
	if size > uint64(headerSize) && size < uint64(len(stored)) {
		stored = stored[:size]
	}
	m, _, sound := parseBundle(p.unzip(stored[headerSize:], isZstd, maxBundleHeader))
	if !sound || !p.skip(size) {
		return damaged("the compressed HIP bundle at byte %d is cut short or damaged", start)
	}
	return p.add(m)
}

// amdMachines names the values of EF_AMDGPU_MACH from 0x20 on.
const amdMachines = "600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906 " +
	"908 909 90c 1010 1011 1012 1030 1031 1032 1033 602 705 805 1035 1034 90a " +
	"940 1100 1013 1150 1103 1036 1101 1102 1200 1250 1151 941 942 - 1201 950 " +
	"1310 9-generic 10-1-generic 10-3-generic 11-generic 1152 - 1154 " +
	"1153 12-generic 1251 12-5-generic 1172 1170 1171 9-4-generic - - 11-7-generic"

// parseCodeObject reads a loose code object, usually named .hsaco or .co.
func (p *parser) parseCodeObject(head []byte) error {
	const firstMachine, fourValuedFeaturesABI = 0x20, 2
	flags, machines := le.Uint32(head[48:]), strings.Fields(amdMachines)
	machine := int(flags&0xff) - firstMachine
	if machine < 0 || machine >= len(machines) || machines[machine] == "-" {
		p.note(p.file, finding.Warnf("unknown-target",
			"it holds code for an AMD GPU unknown to this gpudeb (machine %#x)", flags&0xff))
		return nil
	}
	target := "gfx" + machines[machine]
	if head[elf.EI_ABIVERSION] >= fourValuedFeaturesABI { // unsupported, any, off, on
		target += [...]string{"", "", ":sramecc-", ":sramecc+"}[flags>>10&3] +
			[...]string{"", "", ":xnack-", ":xnack+"}[flags>>8&3]
	}
	p.file.Loose = true
	if file, err := elf.NewFile(p.window.file); err == nil && file.SectionByType(elf.SHT_SYMTAB) == nil {
		stripped := finding.Warnf("stripped-code-object", "its symbols have been stripped, and ROCm may refuse to load it")
		p.note(p.file, stripped.Remedyf("leave it out of dh_strip, with -X%s", path.Ext(p.file.Path)))
	}
	hollow := p.window.file.Size() <= windowSize && isHollowAMD(p.peek(windowSize))
	return p.add(module{code: []string{target}, hollow: hollow})
}
