package devicecode

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/klauspost/compress/zlib"
)

// fixtures gives each file's machine code, PTX and toolkit. testdata/remake.sh makes them.
var fixtures = map[string]string{
	"cuda11.fatbin":      "sm_35 sm_70|sm_70|cuda 11.8",
	"cuda12-lz4.fatbin":  "sm_80 sm_90a||cuda 12.4",
	"cuda13-zstd.fatbin": "sm_100f sm_120a|sm_75|cuda 13.0",
	"cuda12.ptx":         "|sm_70|cuda 12.4",
	"cuda12.cubin":       "sm_90a||cuda 12.4",
	"cuda13.cubin":       "sm_90a||cuda 13.0",
	"cuda12-rdc.o":       "sm_70|sm_70|cuda 12.4",
	"libscale.a":         "sm_80||cuda 12.4",
	"libscale.so.1":      "sm_52 sm_80||cuda 12.4",
	"hip5.o":             "gfx900 gfx90a:xnack-||",
	"hip5-rdc.o":         "gfx1030||",
	"hip5.hsaco":         "gfx90a:xnack+||",
	"hip7-compressed.o":  "gfx942 gfx11-generic||",
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// from returns data from a magic number on.
func from(data []byte, magic string) []byte {
	_, rest, _ := bytes.Cut(data, []byte(magic))
	return append([]byte(magic), rest...)
}

// streamed inspects what cannot seek, as a package's files cannot.
func streamed(t testing.TB, name string, r io.Reader) Report {
	t.Helper()
	in := inspection{ctx: t.Context()}
	if err := in.contents(File{Path: name, named: true}, r); err != nil {
		t.Fatal(err)
	}
	return in.report
}

func summary(r Report) string {
	if len(r.Findings) > 0 {
		return r.Findings[0].Tag
	}
	file := r.Files[0]
	return strings.Join(file.Code, " ") + "|" + strings.Join(file.PTX, " ") + "|" + file.BuiltWith
}

func TestFixturesOnDiskAndStreamed(t *testing.T) {
	for name, want := range fixtures {
		path := filepath.Join("testdata", name)
		onDisk, err := Inspect(t.Context(), nil, path)
		if err != nil || summary(onDisk) != want {
			t.Errorf("%s: got %q, %v; want %q", name, summary(onDisk), err, want)
		}
		if got := streamed(t, path, iotest.OneByteReader(bytes.NewReader(fixture(t, name)))); !reflect.DeepEqual(got, onDisk) {
			t.Errorf("%s: streamed %+v, on disk %+v", name, got, onDisk)
		}
	}
}

func TestContainersAreFoundAcrossTheEndOfARead(t *testing.T) {
	for name, magic := range map[string]string{"cuda11.fatbin": fatBinaryMagic, "hip5.o": bundleMagic, "hip7-compressed.o": compressedBundleMagic} {
		container := from(fixture(t, name), magic)
		for padding := firstRead - 80; padding < firstRead+20; padding++ {
			data := slices.Concat([]byte(archiveMagic), make([]byte, padding), container)
			if got := summary(streamed(t, "x.a", bytes.NewReader(data))); got != fixtures[name] {
				t.Fatalf("%s after %d bytes: %q", name, padding, got)
			}
		}
	}
}

func TestFirstVersionOfCompressedBundles(t *testing.T) {
	object := fixture(t, "hip5.o")
	bundle := bytes.NewBufferString(compressedBundleMagic + "\x01\x00\x00\x00" + strings.Repeat("\x00", 12))
	w := zlib.NewWriter(bundle)
	if _, err := w.Write(from(object, bundleMagic)); err != nil {
		t.Fatal(err)
	}
	w.Close()
	if got := summary(streamed(t, "x.co", bundle)); got != fixtures["hip5.o"] {
		t.Errorf("got %q", got)
	}
}

func TestALibraryInAStreamTellsItsLinks(t *testing.T) {
	got := streamed(t, "x", bytes.NewReader(fixture(t, "libscale.so.1"))).Objects
	if len(got) != 1 || got[0].Soname != "libscale.so.1" || !slices.Contains(got[0].Needed, "libc.so.6") {
		t.Errorf("got %+v", got)
	}
}

func TestTheLinkersEmptyModuleRunsNothing(t *testing.T) {
	report := streamed(t, "libscale.so.1", bytes.NewReader(fixture(t, "libscale.so.1")))
	var stored Report
	if data, err := json.Marshal(report); err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatal(err)
	}
	for _, r := range []Report{report, stored} {
		if r.Fit("sm_52") != gpu.NoFit || r.Fit("sm_86") != gpu.Native || len(r.Check("sm_86")) > 0 {
			t.Errorf("got %v and %v", r.Files[0].Runs, r.Check("sm_86"))
		}
	}
}

func TestSeparatelyCompiledCodeRunsThroughItsObjectsPTX(t *testing.T) {
	report := streamed(t, "x.o", bytes.NewReader(fixture(t, "cuda12-rdc.o")))
	if found := report.Check("sm_90"); report.Fit("sm_90") != gpu.ThroughPTX || len(found) > 0 {
		t.Errorf("got %v and %v", report.Fit("sm_90"), found)
	}
}

func TestTheDeviceRuntimesTargetsAreNotTheProgramsOwn(t *testing.T) {
	runtime := module{code: []string{"sm_70", "sm_90"}, ptx: []string{"sm_90"}, relocatable: true}
	file := File{modules: []module{{code: []string{"sm_70"}}, runtime}}
	if file.summarise(); file.Runs["sm_70"] != gpu.Native || file.Runs["sm_90"] != gpu.NoFit {
		t.Errorf("got %v", file.Runs)
	}
}

func TestAModuleOfPTXAloneCounts(t *testing.T) {
	header := make([]byte, entryHeaderSize)
	copy(header, "\x01\x00\x01\x01\x40")
	header[28] = 90
	data := slices.Concat(fixture(t, "libscale.a"), le.AppendUint64([]byte(fatBinaryMagic), entryHeaderSize), header)
	if fit, partly := streamed(t, "x.a", bytes.NewReader(data)).Files[0].Fit("sm_90"); fit != gpu.NoFit || !partly {
		t.Errorf("got %v, %t", fit, partly)
	}
}

func TestAFileDoesNotRunWhereSomeOfItsKernelsDoNot(t *testing.T) {
	data := slices.Concat([]byte(archiveMagic), fixture(t, "cuda11.fatbin"), fixture(t, "cuda12-lz4.fatbin"))
	report := streamed(t, "x.a", bytes.NewReader(data))
	if some, all := report.Check("sm_70"), report.Check("sm_80"); len(some) != 1 || !some.HasErrors() || len(all) > 0 {
		t.Errorf("got %v and %v", some, all)
	}
}

func TestOnlyAFileWithGeneralAndSpecialKernelsIsTrustedToChoose(t *testing.T) {
	for modules, want := range map[string]gpu.Fit{
		"sm_80 sm_90, sm_80, sm_90": gpu.Native,
		"sm_80 sm_90, sm_80":        gpu.NoFit,
		"sm_80, sm_90":              gpu.NoFit,
		"sm_90, gfx90a":             gpu.Native,
	} {
		var file File
		for code := range strings.SplitSeq(modules, ",") {
			file.modules = append(file.modules, module{code: strings.Fields(code)})
		}
		if file.summarise(); file.Runs["sm_90"] != want {
			t.Errorf("%s: got %v", modules, file.Runs["sm_90"])
		}
	}
}

func TestLostPairsFilesByTheirDirectoriesAndKnowsModes(t *testing.T) {
	build := func(description string) (r Report) {
		for entry := range strings.SplitSeq(description, ",") {
			words := strings.Fields(entry)
			file := File{Path: words[0], modules: []module{{code: words[1:]}}}
			file.summarise()
			r.Files = append(r.Files, file)
		}
		return r
	}
	const both = "old/v12/libk.so.1 sm_61 sm_75, old/v13/libk.so.1 sm_75"
	for _, c := range [][3]string{
		{both, "new/v12/libk.so.2 sm_61 sm_75, new/v13/libk.so.2 sm_75", ""},
		{both, "new/v12/libk.so.1 sm_75, new/v13/libk.so.1 sm_61 sm_75", "new/v12/libk.so.1: no longer runs on sm_61"},
		{both, "new/v13/libk.so.1 sm_75", "new/v13/libk.so.1: no longer runs on sm_61"},
		{"k gfx90a:xnack+ gfx90a:xnack-", "k gfx90a:xnack+", "k: no longer runs on gfx90a"},
		{"k gfx90a gfx1030", "k gfx90a:xnack- gfx1030", "k: no longer runs on gfx90a:xnack+"},
		{"k gfx90a:xnack-", "k gfx90a", ""},
	} {
		if got := Lost(build(c[0]), build(c[1])).Error(); got != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func TestAFileWithoutKernelsHasNoDeviceCode(t *testing.T) {
	for _, name := range []string{"empty.fatbin", "empty-ptx.fatbin", "empty.cubin", "empty.ptx"} {
		if got := summary(streamed(t, name, bytes.NewReader(fixture(t, name)))); got != "||" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestArchivesAreOpenedButNotForEver(t *testing.T) {
	data, name := fixture(t, "libscale.so.1"), "k.so"
	for depth := 1; depth <= maxNesting+1; depth++ {
		var packed bytes.Buffer
		w := zip.NewWriter(&packed)
		member, _ := w.Create(name)
		_, _ = member.Write(data)
		w.Close()
		data, name = packed.Bytes(), "a.whl"
		want := map[bool]string{true: fixtures["libscale.so.1"], false: "not-inspected"}[depth <= maxNesting]
		if got := summary(streamed(t, name, bytes.NewReader(data))); got != want {
			t.Errorf("at depth %d: got %q", depth, got)
		}
	}
	if got := summary(streamed(t, name, bytes.NewReader(data[:100]))); got != "not-inspected" {
		t.Errorf("a damaged wheel: got %q", got)
	}
}

func TestDamageAndExcessAreFindings(t *testing.T) {
	fatbin, bundle := fixture(t, "cuda11.fatbin"), fixture(t, "hip5.o")
	manyTargets := []byte(archiveMagic)
	for arch := range uint32(limits.Choices + 1) {
		le.PutUint32(fatbin[fatBinaryHeaderSize+28:], 100+arch)
		manyTargets = append(manyTargets, fatbin...)
	}
	for _, test := range []struct {
		data []byte
		want string
	}{
		{fatbin[:len(fatbin)-100], "damaged-device-code"},
		{bundle[:len(bundle)/2], "damaged-device-code"},
		{manyTargets, "too-large"},
		{[]byte(archiveMagic + strings.Repeat(compressedBundleMagic, limits.Entries+100)), "too-large"},
		{[]byte("plain text"), "unknown-format"},
		{[]byte(archiveMagic + bundleMagic + " is only mentioned, like " + fatBinaryMagic), "||"},
	} {
		if got := summary(streamed(t, "x", bytes.NewReader(test.data))); got != test.want {
			t.Errorf("%.20q: got %q, want %q", test.data, got, test.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for name := range fixtures {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		report := streamed(t, "x.ptx", bytes.NewReader(data))
		if len(report.Files) == 0 && len(report.Findings) == 0 {
			t.Error("a named file was not reported")
		}
		if lost := Lost(report, report); len(lost) > 0 {
			t.Errorf("lost against itself: %v", lost)
		}
	})
}
