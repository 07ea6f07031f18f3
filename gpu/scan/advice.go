package scan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
)

const (
	tagTextureReference  = "texture-reference"
	tagChangedArguments  = "changed-arguments"
	tagNeedsNewer        = "needs-newer-toolkit"
	tagRedefined         = "redefined-name"
	tagTargetUnconfirmed = "target-unconfirmed"

	useTextureObjects = "use texture and surface objects: cudaCreateTextureObject, cudaCreateSurfaceObject"
	chooseWarpSize    = "choose 32 or 64 by target, or size it at run time"
	lookForSuccessor  = "look for its successor in the release notes, or build with an older toolkit"
)

// advice says what to write in place of something that went. A member is spelled with its struct, and a call with its
// old number of arguments, or with the place and type of one. The first pattern that matches counts, and $1 stands for
// its first group.
var advice = []struct{ pattern, remedy string }{
	{`cuda(Bind|Unbind|Get)(Texture|Surface)\w*`, useTextureObjects},
	{`cudaThreadExit`, "use cudaDeviceReset"},
	{`cudaThread(\w+)`, "use cudaDevice$1"},
	{`cudaDevicePropDontCare`, "start from a zeroed cudaDeviceProp"},
	{`CU_TARGET_COMPUTE_\w+`, "remove the case for these GPUs"},
	{`cudaSetDoubleFor\w+`, "remove the call"},
	{`cuda\S*Cooperative\w*MultiDevice\w*|cudaDeviceProp.cooperativeMultiDeviceLaunch|cudaLaunchParams|\S*multi_grid\w*`,
		"launch on each device with cudaLaunchCooperativeKernel"},
	{`cudaDeviceProp.deviceOverlap`, "use asyncEngineCount"},
	{`cudaDeviceProp.\w+`, "ask cudaDeviceGetAttribute for it"},
	{`cuCtxCreate\(3\)`, "under #if CUDA_VERSION >= 13000, pass NULL as the second"},
	{`cudaMemPrefetchAsync\(3(:number)?\)`,
		"under #if CUDART_VERSION >= 13000, pass {cudaMemLocationTypeDevice, device}, 0"},
	{`cudaMemAdvise\(4:number\)`, "under #if CUDART_VERSION >= 13000, pass {cudaMemLocationTypeDevice, device}"},
	{`cuMemAdvise\(4:number\)`, "under #if CUDA_VERSION >= 13000, pass {CU_MEM_LOCATION_TYPE_DEVICE, device}"},
	{`(u?long(long)?4|double4)`, "use ${1}_16a"},
	{`_LIBCUDACXX_(BEGIN|END)_NAMESPACE_STD`, "write namespace cuda::std { ... }"},
	{`cusparse[SDCZ]csrm[vm]2?`, "use cusparseSpMV or cusparseSpMM"},
	{`((?:hip|roc)(?:blas|fft|rand|solver|sparse)|rccl|rocm_smi)(\S*\.h)`, "include <$1/$1$2>"},
	{`cuCtxCreate\(4\)`, "under #if CUDA_VERSION < 13000, leave out the second"},
	{`cu(da)?Graph((Add|Remove)Dependencies\(4\)|GetEdges\(4\)|NodeGetDependen\w+\(3\)|AddNode\(5\))`,
		"under #if CUDA_VERSION >= 13000, pass NULL as the edge data, before the count"},
	{`(cu\w+)_v\d`, "use $1"},
	{`(cuda_)?(texture|surface)_\w+\.h`, "include cuda_runtime.h"},
	{`(nvToolsExt\w*\.h)`, "include nvtx3/$1, which needs no library"},
	{`nvToolsExt`, "include nvtx3/nvToolsExt.h, which needs no library; in CMake, link to CUDA::nvtx3"},
	{`CUSPARSE_(MV|MM)_ALG_DEFAULT`, "use CUSPARSE_SP${1}_ALG_DEFAULT"},
	{`CUSPARSE_(COO|CSR)(MV|MM)_(ALG\d?)`, "use CUSPARSE_SP${2}_${1}_ALG1, or another of its algorithms"},
	{`cusparse[SDCZX]csr(sv|sm|gemm)2\w*|csr\w+2Info_t`, "use cusparseSpSV, cusparseSpSM or cusparseSpGEMM"},
	{`cub::Max|CUB_MAX`, "use cuda::maximum<> or cuda::std::max"},
	{`cub::Min|CUB_MIN`, "use cuda::minimum<> or cuda::std::min"},
	{`cub::Sum`, "use cuda::std::plus<>"},
	{`cub::(Equality|Inequality|Difference|Division)`, "use the function object in <cuda/std/functional>"},
	{`cub::\w+(Input|Output)Iterator|cub/iterator/\S+`, "use the like iterator in <thrust/iterator/>"},
	{`cub::FpLimits`, "use cuda::std::numeric_limits"},
	{`cub::Int2Type`, "use cuda::std::integral_constant"},
	{`cub::Lane\w+|cub::WarpId`, "read the register with cuda::ptx::get_sreg_laneid or its kin"},
	{`cub::DivideAndRoundUp|CUB_QUOTIENT_CEILING`, "use cuda::ceil_div"},
	{`thrust::(unary|binary)_function`, "remove the base class"},
	{`thrust::identity`, "use cuda::std::identity"},
	{`thrust(::|/)(optional|nullopt)\S*`, "use cuda::std::optional"},
	{`hipDeviceProp_t.gcnArch`, "use gcnArchName, which is a string"},
	{`hipPointerAttribute_t.memoryType`, "use the member type"},
	{`hipDeviceAttribute(GcnArch|GcnArchName|Arch|Name|Uuid)`, "read it from hipGetDeviceProperties"},
	{`hipblasDatatype_t`, "use hipDataType, and hipblasComputeType_t for the type of the computation"},
	{`hipblas(Double)?Complex`, "use hip${1}Complex"},
	{`(hipblas\w+)_v2`, "use $1"},
	{`__AMDGCN_WAVEFRONT_SIZE_*`, chooseWarpSize},
}

var advicePatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, a := range advice {
		patterns = append(patterns, regexp.MustCompile("^(?:"+a.pattern+")$"))
	}
	return patterns
})

// adviceFor returns "" where there is none.
func adviceFor(subject string) string {
	for i, pattern := range advicePatterns() {
		if pattern.MatchString(subject) {
			return pattern.ReplaceAllString(subject, advice[i].remedy)
		}
	}
	return ""
}

// describeFact says that a toolchain lacks something. shown is how the line spells it.
func (c *checker) describeFact(fact *api.Fact, shown string, sure chance) finding.Finding {
	toolkit := fact.Part.Toolkit
	release := c.toolchain.Release(toolkit)
	where := toolkit.Title() + " " + release.String()
	guard := "#if " + strings.ToUpper(string(toolkit)) + "_VERSION"
	verb := "is not"
	if _, known := fact.Lacks(release); !known {
		sure, verb = min(sure, maybe), "may not be"
	}
	subject := fact.Word
	switch fact.Kind {
	case api.Call, api.Argument:
		taken := takes(fact, release)
		if place, lacked := argumentOf(fact); fact.Kind == api.Argument {
			others := cmp.Or(strings.Join(c.takenInstead(fact), " or "), "another type")
			taken = strings.ReplaceAll(fmt.Sprintf("%s, not %s, as argument %d", others, lacked, place), api.Number, "a number")
		}
		return report(tagChangedArguments, sure, fmt.Sprintf("%s takes %s in %s", shown, taken, where)).
			Remedyf("%s", cmp.Or(adviceFor(subject+"("+fact.Detail+")"), "choose the form with "+guard))
	case api.Member:
		subject = fact.Detail + "." + subject
		shown = subject
	}
	went, when := fact.Change(release)
	message := fmt.Sprintf("%s %s in %s: it %s", shown, verb, where, when)
	switch {
	case !went && (fact.Kind == api.Library || fact.Kind == api.Option):
		return report(tagNeedsNewer, sure, message).Remedyf("leave it out, or build with a newer toolkit")
	case !went:
		return report(tagNeedsNewer, sure, message).Remedyf("guard it with %s, or build with a newer toolkit", guard)
	}
	tag := "removed-" + string(fact.Kind)
	remedy := cmp.Or(adviceFor(subject), lookForSuccessor)
	if remedy == useTextureObjects {
		tag = tagTextureReference
	}
	return report(tag, sure, message).Remedyf("%s", remedy)
}

// takes says how many arguments a release's function takes, as "four or five arguments".
func takes(call *api.Fact, release gpu.Release) string {
	numbers := strings.Fields("no one two three four five six seven eight nine")
	var counts []int
	for _, fact := range api.Facts()[call.Word] {
		if lacks, _ := fact.Lacks(release); fact.Kind == api.Call && fact.Part == call.Part && !lacks {
			counts = append(counts, ruleOf(fact).count)
		}
	}
	var words []string
	for _, count := range slices.Sorted(slices.Values(counts)) {
		word := fmt.Sprint(count)
		if count < len(numbers) {
			word = numbers[count]
		}
		words = append(words, word)
	}
	if slices.Equal(counts, []int{1}) {
		return "one argument"
	}
	return cmp.Or(strings.Join(words, " or "), "other") + " arguments"
}

func (c *checker) describe(h hit, sure chance) finding.Finding {
	r, subject := h.rule, h.word
	if r.fact != nil {
		return c.describeFact(r.fact, h.word, sure).At(h.file.name, int(h.line))
	}
	release := c.toolchain.Release(r.toolkit)
	switch r.shape {
	case member:
		subject = r.owner + "." + h.word
	case template:
		subject += "<>"
	}
	message := fmt.Sprintf("%s is not in %s %s: it went in %s", subject, r.toolkit.Title(), release, r.gone)
	if r.message != "" {
		message = fmt.Sprintf("%s %s %s %s", subject, r.message, r.toolkit.Title(), release)
	}
	return report(r.tag, sure, message).At(h.file.name, int(h.line)).Remedyf("%s", r.remedy)
}

func report(tag string, sure chance, message string) finding.Finding {
	if sure >= likely {
		return finding.Errorf(tag, "%s", message)
	}
	return finding.Warnf(tag, "%s", message)
}
