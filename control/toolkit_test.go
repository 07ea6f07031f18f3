package control

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/treetest"
)

// summary resolves the base variant and describes the result, or the findings.
func summary(t *testing.T, files treetest.Files, repos string) string {
	t.Helper()
	p := read(t, files)
	f, findings := p.Resolve(p.Variants[0], repositories(t, repos), nil)
	if findings.HasErrors() {
		return findings.Error()
	}
	tc := f.Toolchain
	return strings.Join(strings.Fields(fmt.Sprint(tc.Toolkit, " ", tc.Label(), " ", tc.Layout, " ", tc.HostCompiler, ": ", f.Added)), " ")
}

func TestNeedsBecomeTheRepositorysOwnPackages(t *testing.T) {
	const nvidia126 = "cuda cuda12.6 nvidia gcc-13: cuda-nvcc-12-6, cuda-cudart-dev-12-6, cuda-libraries-dev-12-6, g++-13"
	for _, c := range []struct{ repos, toolkit, want string }{
		{"debian", "cuda, nccl, cudnn", "cuda cuda12.4 debian gcc-13: nvidia-cuda-toolkit-gcc, nvidia-cudnn, libnccl-dev"},
		{"debian", "cuda (= 12.4)", "cuda cuda12.4 debian gcc-13: nvidia-cuda-toolkit-gcc (>= 12.4), nvidia-cuda-toolkit-gcc (<< 12.5)"},
		{"debian", "cudart (<= 12), nvml", "cuda cuda12.4 debian : nvidia-cuda-dev (<< 13), libnvidia-ml-dev (<< 13)"},
		{"debian", "hip (>= 5.5)", "hip rocm5.7 debian : hipcc, libamdhip64-dev (>= 5.5)"},
		{"debian", "hip-nvidia", "hip-nvidia cuda12.4 debian gcc-13: nvidia-cuda-toolkit-gcc, libamdhip64-dev"},
		{"debian", "opencl", "opencl debian : ocl-icd-opencl-dev | opencl-dev"},
		{"debian", "cuda (>= 13) | opencl (>= 3)", "opencl debian : ocl-icd-opencl-dev | opencl-dev, opencl-c-headers (>= 3)"},
		{"ubuntu", "cuda", "cuda cuda12.0 debian gcc-12: nvidia-cuda-toolkit, g++-12"},
		{"debian nvidia", "cuda", "cuda cuda13.0 nvidia gcc-14: cuda-nvcc-13-0, cuda-cudart-dev-13-0, cuda-libraries-dev-13-0, g++-14"},
		{"debian nvidia", "cuda\nTargets: sm_70", nvidia126},
		{"debian nvidia", "cuda, nccl", nvidia126 + ", libnccl-dev (= 2.24.3-1+cuda12.6), libnccl2 (= 2.24.3-1+cuda12.6)"},
		{"debian nvidia", "cuda (= 12), cudnn, tensorrt", nvidia126 + ", libcudnn9-dev-cuda-12, libnvinfer-dev (= 10.7.0.23-1+cuda12.6)"},
		{"debian nvidia", "cuda (= 12), cudnn (<< 9)", nvidia126 + ", libcudnn8-dev (= 8.9.7.29-1+cuda12.2), libcudnn8 (= 8.9.7.29-1+cuda12.2)"},
		{"debian nvidia", "cudart, nvml", "cuda cuda12.6 nvidia : cuda-cudart-dev-12-6, cuda-crt-12-6, cuda-nvml-dev-12-6"},
		{"debian nvidia", "cuda (<< 12)", "cuda cuda11.8 nvidia gcc-11: cuda-nvcc-11-8, cuda-cudart-dev-11-8, cuda-libraries-dev-11-8, g++-11"},
		{"debian nvidia", "cuda (<< 12.5), nccl", "cuda cuda12.4 debian gcc-13: nvidia-cuda-toolkit-gcc (<< 12.5), libnccl-dev (= 2.22.3-1-1)"},
	} {
		wantText(t, c.toolkit, summary(t, treetest.Files{"variants": "Variant: base\nToolkit: " + c.toolkit}, c.repos), c.want)
	}
}

func TestTheReleaseThatWorksIsChosen(t *testing.T) {
	const amd = "hip rocm6.4 amd : hip-dev (= 6.4.43482.60400-47~22.04), hipcc (= 1.1.1.60400-47~22.04), " +
		"rocm-hip-runtime-dev (= 6.4.0.60400-47~22.04), rocm-device-libs (= 1.0.0.60400-47~22.04)"
	for _, c := range []struct{ repos, toolkit, want string }{
		{"debian nvidia later", "cuda", "cuda cuda13.0 "},
		{"debian nvidia later", "cuda\nTargets: sm_70", "cuda cuda12.6 "},
		{"debian nvidia later", "cuda\nTargets: sm_130", "cuda cuda14.0 nvidia gcc-14"},
		{"debian nvidia glibc", "cuda\nTargets: sm_70", "cuda cuda12.4 debian"},
		{"debian nvidia glibc", "cuda (= 12.6)", "debian/variants:2: NVIDIA's CUDA 12.6 compiles nothing with glibc 2.41"},
		{"debian nvidia glibc", "cudart (= 12.6)", "cuda cuda12.6 nvidia"},
		{"jammy", "cuda", "cuda cuda11.5 debian gcc-10: nvidia-cuda-toolkit, g++-10"},
		{"debian amd", "hip", amd},
		{"debian amd", "hip (<< 6)", "hip rocm5.7 debian : hipcc,"},
		{"debian amd", "hip (>= 7)", "debian/variants:2: hip (>= 7) is not available: the repositories hold only 5.7.1, 6.4"},
	} {
		if got := summary(t, treetest.Files{"variants": "Variant: base\nToolkit: " + c.toolkit}, c.repos); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s in %s: got %s\nwant %s", c.toolkit, c.repos, got, c.want)
		}
	}
}

func TestANeedThatBuildDependsMeetsAddsNothing(t *testing.T) {
	for depends, added := range map[string]bool{"ocl-icd-opencl-dev (>= 2)": false, "opencl-dev [amd64]": true, "opencl-dev | other": true} {
		got := summary(t, treetest.Files{"control": strings.Replace(plainControl, "cmake", depends, 1), "variants": "Variant: base\nToolkit: opencl"}, "debian")
		if strings.Contains(got, "opencl-dev") != added {
			t.Errorf("%s: got %s", depends, got)
		}
	}
}

func TestANeedThatCannotBeMetSaysWhatThereIs(t *testing.T) {
	for _, c := range []struct{ repos, toolkit, want string }{
		{"debian nvidia", "cuda (>= 14)", "2: cuda (>= 14) is not available: the repositories hold only 11.8, 12.4.1, 12.6, 13.0"},
		{"ubuntu", "hip", "2: hip is not available: the repositories hold no libamdhip64-dev for amd64"},
		{"debian", "cuda, tensorrt", "2: tensorrt is not available for CUDA 12.4.1: the repositories hold no package of it"},
		{"debian nvidia", "cuda (= 13), tensorrt", "2: tensorrt is not available for CUDA 13.0: the repositories hold only 10.7.0.23 for CUDA 12.6"},
		{"debian", "cuda\nTargets: sm_100", "3: "},
		{"debian", "cudart\nTargets: sm_70", "3: targets need a compiler"},
	} {
		got := summary(t, treetest.Files{"variants": "Variant: base\nToolkit: " + c.toolkit}, c.repos)
		if !strings.HasPrefix(got, "debian/variants:"+c.want) {
			t.Errorf("%s: got %s\nwant %s", c.toolkit, got, c.want)
		}
	}
}

func TestTheToolkitIsRecognisedFromBuildDepends(t *testing.T) {
	for _, c := range []struct{ repos, depends, want string }{
		{"debian", "cmake", "debian :"},
		{"debian", "cuda-12-6 | nvidia-cuda-toolkit", "cuda cuda12.4 debian gcc-13:"},
		{"debian", "nvidia-cuda-toolkit, g++-12", "cuda cuda12.4 debian gcc-12:"},
		{"debian", "nvidia-cuda-toolkit-gcc, ocl-icd-opencl-dev", "cuda cuda12.4 debian gcc-13:"},
		{"debian", "nvidia-cuda-toolkit [arm64], nvidia-cuda-dev <stage1>, opencl-dev", "opencl debian :"},
		{"jammy", "nvidia-cuda-toolkit, g++-10", "cuda cuda11.5 debian gcc-10:"},
		{"debian amd", "hipcc, rocm-hip-runtime-dev", "hip rocm6.4 amd :"},
		{"debian", "hipcc", "hip rocm5.7 debian :"},
		{"debian", "librocfft-dev", "hip rocm5.7 debian :"},
		{"debian nvidia", "cuda-12-6 | nvidia-cuda-toolkit, g++-13", "cuda cuda12.6 nvidia gcc-13:"},
	} {
		wantText(t, c.depends, summary(t, treetest.Files{"control": strings.Replace(plainControl, "cmake", c.depends, 1)}, c.repos), c.want)
	}
	tooNew := summary(t, treetest.Files{"control": strings.Replace(plainControl, "cmake", "cuda-nvcc-12-6", 1)}, "debian nvidia")
	if !strings.Contains(tooNew, "gcc-14") && !strings.Contains(tooNew, "gcc 14") {
		t.Errorf("NVIDIA's nvcc with a default compiler that is too new: got %s", tooNew)
	}
}

func TestAGeneratedSourceKeepsItsVariantWhenItIsBuiltAgain(t *testing.T) {
	stored, err := os.ReadFile("testdata/gpu.mk.record")
	treetest.Must(t, err)
	p := read(t, treetest.Files{
		"control": "Source: foo-green\nBuild-Depends: nvidia-cuda-toolkit-gcc, libamdhip64-dev\n\nPackage: foo-green\nArchitecture: any\n",
		"gpu.mk":  "\n" + string(stored),
	})
	f, findings := p.Resolve(p.Variants[0], repositories(t, "debian"), nil)
	tc := f.Toolchain
	got := fmt.Sprintln(findings, tc.Variant, tc.Profile, tc.Toolkit, tc.CUDA, tc.HIP, tc.Targets, tc.Packages)
	wantText(t, "toolchain", got, " green pkg.foo.green hip-nvidia 12.4 5.7 [sm_70] map[foo:foo-green]\n")
}
