package scan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/rogpeppe/go-internal/txtar"
)

// sample is one line of source that a rule is about, and that compiles where the rule does not apply.
func sample(r rule, word string, n int) string {
	arguments := cmp.Or(map[string]string{
		"__ballot": "1", "__any": "1", "__all": "1",
	}[word], "1, 1")
	switch {
	case r.shape == calledInKernel:
		return fmt.Sprintf("__global__ void f%d() { %s(); }", n, word)
	case r.shape == assembled:
		instruction := map[string]string{"shfl": "shfl.up.b32 %0, %0, 1, 0;", "vote": "{.reg .pred q; vote.ballot.b32 %0, q;}"}[word]
		return fmt.Sprintf(`__global__ void f%d(int *p) { asm volatile("%s" : "+r"(*p)); }`, n, instruction)
	case r.shape == calledWithMask:
		return fmt.Sprintf("__global__ void f%d() { %s(0xffffffff, 1, 1); }", n, word)
	case r.shape == halfOperator:
		return "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 530 || CUDART_VERSION >= 12020\n" +
			"__device__ __half operator+(const __half &a, const __half &b) { return a; }\n#endif"
	case r.shape == defined:
		return "#define " + word
	case r.unless != "":
		return fmt.Sprintf("__global__ void f%d() { %s(1ull, 1, 1); }", n, word)
	case r.minArch > 0:
		return fmt.Sprintf("__global__ void f%d(int *p) { *p = %s(%s); }", n, word, arguments)
	case r.shape == anywhere:
		return fmt.Sprintf("int v%d = %s;", n, word)
	case r.shape == template:
		return fmt.Sprintf("%s<%s, 2> v%d;", word, map[string]string{"texture": "float", "surface": "void"}[word], n)
	case r.shape == member:
		return fmt.Sprintf("int f%d(%s *p%[1]d) { return p%[1]d->%[3]s; }", n, r.owner, word)
	case r.shape == platformTest:
		return fmt.Sprintf("#ifndef %s\n#error\n#endif", word)
	case r.shape == constantContext:
		return fmt.Sprintf("__device__ void f%d() { constexpr int n = %s; }", n, word)
	}
	return fmt.Sprintf("void f%d() { %s(%s); }", n, word, arguments)
}

func eachSample(toolkit gpu.Toolkit, visit func(r rule, text string)) {
	n := 0
	for _, r := range handRules {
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
				rejects := !release.Before(r.gone) && (r.until.IsZero() || release.Before(r.until))
				got := check(t, fmt.Sprintf("%s=%s", toolkit, release), txtar.File{Name: "a.cu", Data: []byte(text)})
				got = slices.DeleteFunc(got, func(f finding.Finding) bool { return f.Tag != r.tag })
				if rejects != (len(got) == 1) || rejects && got[0].Remedy == "" {
					t.Errorf("%s on %s: got %v", text, release, got)
				}
			}
		})
	}
}

func TestEachPieceOfAdviceIsAboutSomethingInTheTable(t *testing.T) {
	used := make([]bool, len(advice))
	for _, facts := range api.Facts() {
		for _, fact := range facts {
			subject := map[api.Kind]string{api.Member: fact.Detail + "." + fact.Word, api.Call: fact.Word + "(" + fact.Detail + ")",
				api.Argument: fact.Word + "(" + fact.Detail + ")"}[fact.Kind]
			if at := slices.IndexFunc(advicePatterns(), func(p *regexp.Regexp) bool { return p.MatchString(cmp.Or(subject, fact.Word)) }); at >= 0 {
				used[at] = true
			}
		}
	}
	for i, a := range advice {
		if !used[i] {
			t.Errorf("nothing matches %s", a.pattern)
		}
	}
}

func TestMessagesSayWhenAndHowSurely(t *testing.T) {
	for _, test := range [][3]string{
		{"cuda=13.0", "cudaThreadSetLimit(a, b);", "error: cudaThreadSetLimit is not in CUDA 13.0: it went in 13.0 [removed-name]\n  use cudaDeviceSetLimit"},
		{"cuda=14.0", "cudaBindTexture(a);", "error: cudaBindTexture is not in CUDA 14.0: it went in 12.0 [texture-reference]"},
		{"cuda=11.8", "cudaStreamGetId(a, b);", "error: cudaStreamGetId is not in CUDA 11.8: it came in 12.0 [needs-newer-toolkit]"},
		{"cuda=12.4", "cuCtxCreate(a, b, c, d);", "error: cuCtxCreate takes three arguments in CUDA 12.4 [changed-arguments]"},
		{"cuda=12.2", "cudaGraphConditionalHandle h;", "error: cudaGraphConditionalHandle is not in CUDA 12.2: it came in 12.3"},
		{"cuda=11.2", "#include <cuda_fp8.h>", "error: cuda_fp8.h is not in CUDA 11.2: it came by 11.8"},
		{"cuda=11.5", "#include <cuda_fp8.h>", "warning: cuda_fp8.h may not be in CUDA 11.5: it came by 11.8"},
		{"rocm=6.1", "#include <hip/hip_fp8.h>", "warning: hip/hip_fp8.h may not be in ROCm 6.1: it came by 6.4"},
		{"cuda=13.0", "cudaMemAdvise(p, n, how, 0);", "error: cudaMemAdvise takes cudaMemLocation, not a number, as argument 4 in CUDA 13.0"},
		{"rocm=7.0", "hipblasDatatype_t t;", "error: hipblasDatatype_t is not in ROCm 7.0: it went after 6.4"},
		{"rocm=7.0", "int n = __AMDGCN_WAVEFRONT_SIZE;", "warning: __AMDGCN_WAVEFRONT_SIZE may not be in ROCm 7.0"},
	} {
		got := check(t, test[0], txtar.File{Name: "a.cu", Data: []byte(test[1])})
		if len(got) != 1 || !strings.Contains(got[0].Labelled(), test[2]) {
			t.Errorf("%q: got %v", test, got)
		}
	}
}
