package scan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/rogpeppe/go-internal/txtar"
)

// sample is one line of source that a rule is about, and that compiles where the rule does not apply.
func sample(r rule, word string, n int) string {
	calls := map[string]string{
		"__ballot": "1", "__any": "1", "__all": "1", "cuCtxCreate": strings.Repeat("0, ", max(0, r.count-1)) + "0",
		"cudaMemPrefetchAsync": "0, 0, 0", "cudaMemAdvise": "0, 0, cudaMemAdviseSetReadMostly, 0",
		"cudaInitDevice": "0, 0, 0", "cuLibraryGetKernel": `0, 0, ""`, "cudaStreamGetId": "0, 0",
		"cuLibraryLoadData": "0, 0, 0, 0, 0, 0, 0, 0", "cuLibraryLoadFromFile": "0, 0, 0, 0, 0, 0, 0, 0",
		"cuTensorMapEncodeTiled": "0, {}, 0, 0, 0, 0, 0, 0, {}, {}, {}, {}",
	}
	arguments, listed := calls[word]
	if !listed {
		arguments = map[shape]string{called: "1, 1", calledWith: "0, 0, 0, 0"}[r.shape]
	}
	switch {
	case word == "__CUDACC_VER__", word == "cudaDevicePropDontCare":
		return fmt.Sprintf("%s v%d = %s;", map[bool]string{true: "int", false: "cudaDeviceProp"}[word[0] == '_'], n, word)
	case r.minArch > 0:
		return fmt.Sprintf("__global__ void f%d(int *p) { *p = %s(%s); }", n, word, arguments)
	case r.shape == anywhere && strings.HasPrefix(word, "cuda") && !strings.HasPrefix(word, "cudaDev"):
		return fmt.Sprintf("namespace n%d { using ::%s; }", n, word)
	case r.shape == anywhere:
		return fmt.Sprintf("int v%d = %s;", n, word)
	case r.shape == template:
		return fmt.Sprintf("%s<%s, 2> v%d;", word, map[string]string{"texture": "float", "surface": "void"}[word], n)
	case r.shape == member:
		return fmt.Sprintf("int f%d(%s *p%[1]d) { return p%[1]d->%[3]s; }", n, r.owner, word)
	case r.shape == header:
		return fmt.Sprintf("#include <%s.h>", word)
	case r.shape == platformTest:
		return fmt.Sprintf("#ifndef %s\n#error\n#endif", word)
	case r.shape == constantContext:
		return fmt.Sprintf("__device__ void f%d() { constexpr int n = %s; }", n, word)
	}
	return fmt.Sprintf("void f%d() { %s(%s); }", n, word, arguments)
}

func eachSample(toolkit gpu.Toolkit, visit func(r rule, text string)) {
	n := 0
	for _, r := range rules {
		for word := range strings.FieldsSeq(r.words) {
			if n++; r.toolkit == toolkit {
				visit(r, sample(r, word, n))
			}
		}
	}
}

func TestEachRuleHoldsFromItsReleaseOn(t *testing.T) {
	for _, toolkit := range []gpu.Toolkit{gpu.CUDA, gpu.HIP} {
		eachSample(toolkit, func(r rule, text string) {
			for _, release := range toolkit.Descriptor().Releases {
				_, rejects := r.release(gpu.Toolchain{CUDA: release, HIP: release})
				got := check(t, fmt.Sprintf("%s=%s", toolkit, release), txtar.File{Name: "a.cu", Data: []byte(text)})
				if rejects != (len(got) == 1) || rejects && (got[0].Tag != r.tag || got[0].Remedy == "") {
					t.Errorf("%s on %s: got %v", text, release, got)
				}
			}
		})
	}
}
