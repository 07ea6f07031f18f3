package gpu

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// build runs a recipe under a toolchain's debian/ files, with stand-ins for programs in bin.
func build(t *testing.T, toolchain Toolchain, programs map[string]string, rules string) string {
	t.Helper()
	dir := t.TempDir()
	files, err := toolchain.DebianFiles()
	files["rules"] = []byte("include debian/gpu.mk\n" + rules)
	write := func(name string, data []byte) {
		path := filepath.Join(dir, name)
		if err := cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	for name, data := range files {
		write("debian/"+name, data)
	}
	for name, script := range programs {
		write("bin/"+name, []byte("#!/bin/sh\n"+script))
	}
	cmd := exec.Command("make", "-sf", "debian/rules")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir + "/bin:" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func checkCommands(t *testing.T, toolchain Toolchain, programs map[string]string, cases [][2]string) {
	t.Helper()
	rules := "all:\n"
	for _, c := range cases {
		rules += "\t" + c[0] + "\n"
	}
	got := append(strings.Split(build(t, toolchain, programs, rules), "\n"), make([]string, len(cases))...)
	for i, c := range cases {
		if got[i] != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got[i], c[1])
		}
	}
}

func TestNVCCGetsTheDeclaredTargetsWhateverItIsGiven(t *testing.T) {
	const all = "-gencode=arch=compute_70,code=sm_70 -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_80,code=compute_80 "
	const lto = "-gencode=arch=compute_70,code=lto_70 -gencode=arch=compute_80,code=lto_80 "
	programs := map[string]string{
		"nvcc": `exec "$(dirname "$0")/inner/nvcc" "$@"`, "dpkg-query": "", "other": `echo "$@"`,
		"inner/nvcc": `echo "$@" $(echo "$NVCC_APPEND_FLAGS" | grep -o 'code=sm_[0-9]*')`,
	}
	checkCommands(t, Toolchain{Toolkit: CUDA, CUDA: Release{12, 4}, Targets: []string{"sm_70", "sm_80"}}, programs, [][2]string{
		{"nvcc -c a.cu", all + "-c a.cu"},
		{"$(CURDIR)/bin/nvcc -arch=native -c a.cu", all + "-c a.cu"},
		{"nvcc -arch compute_60 -code sm_60,sm_61 'a  b.cu'", all + "a  b.cu"},
		{"nvcc --generate-code=arch=compute_52,code=[compute_52,sm_52] -gencode arch=compute_90,code=sm_90 a.cu", all + "a.cu"},
		{"nvcc -Xcompiler -arch -o -code a.cu", all + "-Xcompiler -arch -o -code a.cu"},
		{"echo '-arch sm_60 -O3' >f; echo -I. >g; nvcc --options-file f -optf=g -optf g a.cu", all + "-O3 -optf=g -optf g a.cu"},
		{"nvcc -ptx -arch=compute_80 a.cu -o a.ptx", "-arch=compute_70 -ptx a.cu -o a.ptx"},
		{"nvcc -ptx -arch=compute_86 a.cu -o a_86.ptx", "-arch=compute_80 -ptx a.cu -o a_86.ptx"},
		{"nvcc -cubin -arch=sm_80 a.cu", "-arch=sm_80 -cubin a.cu"},
		{"nvcc -dc -dlto -arch=sm_60 a.cu", all + lto + "-dc a.cu"},
		{"nvcc -dlto -arch=sm_60 a.o", all + "-dlto a.o"},
		{"nvcc -dlto -arch=sm_60 a.cu", all + "a.cu -rdc=true"},
		{"nvcc -Werror=format-security -Xcompiler -Werror=format-security", all + "-Xcompiler=-Werror=format-security -Xcompiler -Werror=format-security"},
		{"env -u NVCC_APPEND_FLAGS nvcc -arch=sm_60 a.cu", "-arch=sm_60 a.cu"},
		{"other -arch=sm_60", "-arch=sm_60"},
	})
}

func TestHIPCCAndClangGetTheDeclaredTargets(t *testing.T) {
	const all = "--offload-arch=gfx90a --offload-arch=gfx1030 "
	programs := map[string]string{"hipcc": `clang++-17 "$@" $HIPCC_COMPILE_FLAGS_APPEND`, "clang++-17": `echo "$@"`, "dpkg-query": ""}
	checkCommands(t, Toolchain{Toolkit: HIP, HIP: Release{5, 7}, Targets: []string{"gfx90a", "gfx1030"}}, programs, [][2]string{
		{"hipcc --offload-arch=gfx90a:xnack- --amdgpu-target=gfx803,gfx900 a.cpp", all + "a.cpp"},
		{"clang++-17 -x hip -c a.cpp", all + "-x hip -c a.cpp"},
		{"echo --offload-arch=native >f; clang++-17 @f a.hip", all + "a.hip"},
		{"hipcc --genco --offload-arch=gfx906 a.cpp -o gfx906.co", "--offload-arch=gfx906 --genco a.cpp -o gfx906.co"},
		{"hipcc --genco --offload-arch=gfx906 a.cpp -o a.co", all + "--genco a.cpp -o a.co"},
		{"clang++-17 -c a.cpp", "-c a.cpp"},
		{"clang++-17 -cc1 -x hip", "-cc1 -x hip"},
		{"clang++-17 --cuda-gpu-arch=sm_70 a.cu", "--cuda-gpu-arch=sm_70 a.cu"},
	})
}

func TestARebuildFollowsTheInstalledRelease(t *testing.T) {
	toolchain := Toolchain{Toolkit: CUDA, CUDA: Release{12, 4}, HostCompiler: Compiler{GCC, 13}, Targets: []string{"sm_70", "sm_90"}}
	const rules = "all:\n\t$(file >h,$(GPU_HEADER))grep -E 'TOOLKIT_VERSION|CAPABILITIES' h; echo $$CUDAARCHS $$NVCC_APPEND_FLAGS $$CUDAHOSTCXX\n" +
		"\techo 'include(debian/gpu.cmake)\\nmessage(\"$${CMAKE_CUDA_ARCHITECTURES} $${GPU_CUDA_VERSION}\")' >use; cmake -P use\n"
	got := build(t, toolchain, map[string]string{"dpkg-query": "echo 13.0.88~13.0.2-1", "nvcc": "echo sm_75 sm_90"}, rules)
	for _, want := range []string{"CUDA 13.0 has dropped sm_70", `GPU_TOOLKIT_VERSION "13.0"`, `CAPABILITIES "9.0"`, "\n90 --forward", "\n90 13.0"} {
		if !strings.Contains(got, want) || strings.Contains(got, "compute_70") || strings.Contains(got, "g++-13") {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
	if got := build(t, toolchain, map[string]string{"dpkg-query": "echo 12.4.131~12.4.1-2"}, rules); !strings.Contains(got, "g++-13\n70-real;90 12.4") {
		t.Errorf("with the planned release:\n%s", got)
	}
}

func TestCleanLeavesNoLibraryBehind(t *testing.T) {
	const rules = "all: ; ls -A debian | grep -c '^[.]'; env -u GPU_RETARGET -u LD_PRELOAD $(MAKE) -sf debian/rules clean\n" +
		"clean: ; $(MAKE) -sf debian/rules inner\ninner: ; ! ls -A debian | grep -c '^[.]'\n"
	if got := build(t, Toolchain{Toolkit: HIP, HIP: Release{5, 7}, Targets: []string{"gfx90a"}}, nil, rules); got != "1\n0" {
		t.Errorf("got %s", got)
	}
}
