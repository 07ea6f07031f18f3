package gpu

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
)

// evaluate writes the toolchain in a format to the file "settings", and returns what a script then prints.
func evaluate(t *testing.T, toolchain Toolchain, format, script string) string {
	t.Helper()
	text, err := toolchain.Render(format)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "settings"), text, 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s\nfrom:\n%s", err, out, text)
	}
	return string(out)
}

func TestAnyTextStaysText(t *testing.T) {
	texts := []string{
		`it's "quoted" $(shell false) ${x} ` + "`false`" + ` @X@ # no comment; a\#b \\# <script> ??/ é`,
		"endef", " padded ", `ends in \`, "*/ %s",
	}
	const printHeader = `echo 'int puts(const char *); int main() { puts(GPU_VARIANT); }' | cc -std=c99 -include out.h -xc -; ./a.out`
	for _, reader := range []struct{ program, format, script string }{
		{"sh", "sh", `. ./settings; printenv GPU_VARIANT`},
		{"make", "make", `printf 'include settings\nall: ; @printenv GPU_VARIANT' | make -sf -`},
		{"cmake", "cmake", `printf 'include(./settings)\nfile(WRITE out "${GPU_VARIANT}\\n")' >use; cmake -P use; cat out`},
		{"cc", "header", `cp settings out.h; ` + printHeader},
		{"cc", "make", `printf 'include settings\nall: ; $(file >out.h,$(GPU_HEADER))' | make -sf -; ` + printHeader},
	} {
		t.Run(reader.format+" read by "+reader.program, func(t *testing.T) {
			for _, text := range texts {
				if got := evaluate(t, Toolchain{Variant: text}, reader.format, reader.script); got != text+"\n" {
					t.Errorf("%q became %q", text, got)
				}
			}
		})
	}
	for _, text := range texts {
		var values map[string]any
		if err := json.Unmarshal([]byte(evaluate(t, Toolchain{Variant: text}, "json", "cat settings")), &values); err != nil || values["GPU_VARIANT"] != text {
			t.Errorf("%q became %q in JSON: %v", text, values["GPU_VARIANT"], err)
		}
	}
}

func TestBazelrcQuotesWhatItCanAndRefusesTheRest(t *testing.T) {
	text, err := Toolchain{Variant: `a "b" \ #c`}.Render("bazelrc")
	if want := `--action_env="GPU_VARIANT=a \"b\" \\ #c"`; err != nil || !strings.Contains(string(text), want) {
		t.Errorf("got %s, %v", text, err)
	}
	if _, err := (Toolchain{Variant: "a\nbuild --x"}).Render("bazelrc"); err == nil {
		t.Error("a line break was let through")
	}
}

func TestMakefileAddsToTheEnvironmentOnce(t *testing.T) {
	toolchain := Toolchain{
		Variant: "cuda", Profile: "pkg.x.cuda", Toolkit: CUDA, CUDA: Release{12, 4},
		Targets: []string{"sm_70", "sm_90a"}, Packages: map[string]string{"libx++1": "libx++-cuda1"},
	}
	got := evaluate(t, toolchain, "make", `
		printf 'include settings\nouter: ; @$(MAKE) -sf rules inner\ninner: ; @printenv $(NAMES)' >rules
		NAMES='DEB_BUILD_PROFILES NVCC_APPEND_FLAGS CUDAARCHS GPU_PACKAGE_LIBXXX1' DEB_BUILD_PROFILES=nodoc NVCC_APPEND_FLAGS=-O3 make -sf rules`)
	want := `nodoc pkg.x.cuda
-O3 --forward-unknown-to-host-compiler -Xcompiler=-fno-lto -gencode=arch=compute_70,code=sm_70 -gencode=arch=compute_70,code=compute_70 -gencode=arch=compute_90a,code=sm_90a
70;90a-real
libx++-cuda1
`
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestWithoutTargetsThePackagesOwnChoiceStands(t *testing.T) {
	for _, toolchain := range []Toolchain{{Toolkit: CUDA, CUDA: Release{12, 4}}, {Toolkit: HIP, HIP: Release{5, 7}}} {
		files, err := toolchain.DebianFiles()
		for _, word := range []string{"GPU_TARGETS := sm", "-gencode", "offload-arch", "LD_PRELOAD", "CMAKE"} {
			if err != nil || len(files) != 1 || strings.Contains(string(files["gpu.mk"]), word) {
				t.Errorf("%s: %v\n%s", word, err, files)
			}
		}
	}
}

func TestHIPGetsExactlyOnePlatformMacro(t *testing.T) {
	for want, toolchain := range map[string]Toolchain{
		"__HIP_PLATFORM_AMD__":    {Toolkit: HIP, HIP: Release{5, 2}},
		"__HIP_PLATFORM_NVIDIA__": {Toolkit: HIPNVIDIA, HIP: Release{6, 4}, CUDA: Release{12, 4}},
		"__HIP_PLATFORM_HCC__":    {Toolkit: HIP, HIP: Release{3, 5}},
	} {
		for _, format := range Formats() {
			text, _ := toolchain.Render(format)
			if count := strings.Count(string(text), want); count == 0 || count != strings.Count(string(text), "__HIP_PLATFORM_") {
				t.Errorf("want only %s in:\n%s", want, text)
			}
		}
	}
}

func TestTwoPackagesCannotShareAVariable(t *testing.T) {
	_, err := Toolchain{Packages: map[string]string{"a.b": "a.b", "a-b": "a-b"}}.DebianFiles()
	if found := finding.From(err); len(found) != 1 || found[0].Tag != "package-variable-clash" {
		t.Errorf("got %v", err)
	}
}

func TestFill(t *testing.T) {
	toolchain := Toolchain{Toolkit: CUDA, Layout: NVIDIALayout, CUDA: Release{9, 0}, CuDNN: Release{7, 1}, Targets: []string{"sm_30", "sm_70"}}
	for source, want := range map[string]string{
		`{{range $i, $c := .GPU_CUDA_CAPABILITIES}}{{if $i}}, {{end}}Version({{quote $c}}){{end}}`: `Version("3.0"), Version("7.0")`,
		"{{.GPU_CUDNN_VERSION | major | quote}}\r\n{{quote .GPU_CUDA_ROOT}}":                       "\"7\"\r\n\"/usr/local/cuda-9.0\"",
		"{{if .GPU_OPENCL_VERSION}}yes{{else}}no{{end}}":                                           "no",
		"\n{{.GPU_CUDA_VERSON}}":                     "t.in:2: there is no variable GPU_CUDA_VERSON\n  did you mean GPU_CUDA_VERSION?",
		"\n\n{{nosuch}}":                             `t.in:3: function "nosuch" not defined`,
		"{{range 100000000}}xxxxxxxxxxxxxxxx{{end}}": "t.in: the filled template is too large",
		"\xff\xfe{\x00{\x00":                         "t.in: the file holds NUL bytes, as UTF-16 text does\n  save it as UTF-8",
	} {
		got, err := toolchain.Fill("t.in", []byte(source))
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != want {
			t.Errorf("%q gave %q, want %q", source, got, want)
		}
	}
}
