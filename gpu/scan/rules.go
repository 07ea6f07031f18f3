package scan

import (
	"strconv"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
)

// rule is a construct that a release rejects. Most follow from a fact of the generated table.
type rule struct {
	tag     string
	toolkit gpu.Toolkit // CUDA's rules also hold for HIP on NVIDIA, and so do HIP's
	fact    *api.Fact   // or else the rule is written by hand, with
	gone    gpu.Release // the first release that rejects it
	words   string
	shape   shape
	owner   string // for a member, its struct
	count   int    // for a call, its number of arguments; for a device number, which argument it is
	minArch int    // it fails only for this CUDA target and later ones
	message string // after the word and before the release; a default follows from gone
	remedy  string
}

// shape is how a word must stand for a rule to apply.
type shape int

const (
	anywhere        shape = iota
	called                // word(
	calledWith            // word( with count arguments
	calledOnDevice        // word( with a device number as argument count
	template              // word<...> name
	member                // x.word, where x is an owner
	header                // #include <word>
	platformTest          // in #if, or defined by the project
	constantContext       // in a statement that needs a constant
	calledInKernel        // word( in a function that runs only on the GPU
)

var (
	cuda9  = gpu.Release{Major: 9}
	cuda11 = gpu.Release{Major: 11}
	cuda12 = gpu.Release{Major: 12}
	cuda13 = gpu.Release{Major: 13}
	rocm6  = gpu.Release{Major: 6}
	rocm7  = gpu.Release{Major: 7}
)

// handRules are what a table of names cannot tell: how a word is used, and what went before the oldest release read.
// TestRulesAgainstCompilers confirms each with the releases on both sides, except where a comment gives another source.
var handRules = []rule{
	// These three are confirmed from 11.8 on. The older releases at which they began were not at hand.
	{tag: "cudacc-ver", toolkit: gpu.CUDA, gone: cuda9, words: "__CUDACC_VER__",
		message: "is a string, not a number, in",
		remedy:  "use __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__ and __CUDACC_VER_BUILD__"},
	{tag: "warp-intrinsic-without-sync", toolkit: gpu.CUDA, gone: cuda9, shape: called, minArch: 70,
		words:   "__shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all",
		message: "does not compile for sm_70 and later in",
		remedy:  "use the _sync form, with a mask of the threads that take part"},
	{tag: "removed-member", toolkit: gpu.CUDA, gone: cuda11, shape: member, owner: "cudaPointerAttributes",
		words: "memoryType isManaged", remedy: "use the member type"},

	{tag: tagTextureReference, toolkit: gpu.CUDA, gone: cuda12, shape: template, words: "texture surface",
		remedy: useTextureObjects},
	{tag: "synchronize-in-kernel", toolkit: gpu.CUDA, gone: cuda12, shape: calledInKernel, words: "cudaDeviceSynchronize",
		message: "cannot be called from device code in",
		remedy:  "move what follows it to a kernel that is launched into the stream cudaStreamTailLaunch"},
	{tag: tagChangedArguments, toolkit: gpu.CUDA, gone: cuda13, shape: calledOnDevice, count: 3,
		words:   "cudaMemPrefetchAsync",
		message: "takes a cudaMemLocation and flags, not a device number, in",
		remedy:  "under #if CUDART_VERSION >= 13000, pass {cudaMemLocationTypeDevice, device}, 0"},
	{tag: tagChangedArguments, toolkit: gpu.CUDA, gone: cuda13, shape: calledOnDevice, count: 4, words: "cudaMemAdvise",
		message: "takes a cudaMemLocation, not a device number, in",
		remedy:  "under #if CUDART_VERSION >= 13000, pass {cudaMemLocationTypeDevice, device}"},
	{tag: tagChangedArguments, toolkit: gpu.CUDA, gone: cuda13, shape: calledOnDevice, count: 4, words: "cuMemAdvise",
		message: "takes a CUmemLocation, not a device number, in",
		remedy:  "under #if CUDA_VERSION >= 13000, pass {CU_MEM_LOCATION_TYPE_DEVICE, device}"},

	// Confirmed with 5.7 and 6.4. That the break came with 6.0 is from ROCm/pytorch pull request 1315 and ROCm issue 2728.
	{tag: "old-hip-platform-macro", toolkit: gpu.HIP, gone: rocm6, shape: platformTest, words: "__HIP_PLATFORM_HCC__",
		message: "is neither set nor read, so the other branch is silently taken, in", remedy: "use __HIP_PLATFORM_AMD__"},
	{tag: "old-hip-platform-macro", toolkit: gpu.HIP, gone: rocm6, shape: platformTest, words: "__HIP_PLATFORM_NVCC__",
		message: "is neither set nor read, so the other branch is silently taken, in",
		remedy:  "use __HIP_PLATFORM_NVIDIA__"},
	// From ROCm/apex pull request 231.
	{tag: "warp-size-not-constant", toolkit: gpu.HIP, gone: rocm7, shape: constantContext, words: "warpSize",
		message: "is not a compile-time constant in", remedy: chooseWarpSize},
}

// rulesFor returns the rules about a word that hold for a toolchain. Of those that match, the first counts.
func rulesFor(word string, t gpu.Toolchain) []*rule {
	var rules []*rule
	for i, r := range handRules {
		if isAnyOf(word, r.words) && !t.Release(r.toolkit).Before(r.gone) {
			rules = append(rules, &handRules[i])
		}
	}
	for _, kind := range []api.Kind{api.Name, api.Header, api.Member, api.Call} {
		for _, fact := range lacking(kind, word, t) {
			rules = append(rules, ruleOf(fact))
		}
	}
	return rules
}

// lacking returns the facts about a word that the toolchain's releases lack.
func lacking(kind api.Kind, word string, t gpu.Toolchain) []*api.Fact {
	var facts []*api.Fact
	for _, fact := range api.Facts()[word] {
		release := t.Release(fact.Part.Toolkit)
		if lacks, _ := fact.Lacks(release); lacks && fact.Kind == kind && !release.IsZero() {
			facts = append(facts, fact)
		}
	}
	return facts
}

func ruleOf(fact *api.Fact) *rule {
	r := &rule{toolkit: fact.Part.Toolkit, fact: fact}
	switch fact.Kind {
	case api.Header:
		r.shape = header
	case api.Member:
		r.shape, r.owner = member, fact.Detail
	case api.Call:
		r.shape = calledWith
		r.count, _ = strconv.Atoi(fact.Detail)
	}
	return r
}

// watched holds the words that may make a file worth parsing, with any toolchain.
var watched = sync.OnceValue(func() *wordSet {
	words := &wordSet{}
	for _, r := range handRules {
		for word := range strings.FieldsSeq(r.words + " " + r.owner) {
			words.add(word)
		}
	}
	for _, facts := range api.Facts() {
		for _, fact := range facts {
			switch fact.Kind {
			case api.Name, api.Header, api.Call, api.Home:
				words.add(fact.Word)
			case api.Member:
				words.add(fact.Detail)
				if isTelling(fact.Word) {
					words.add(fact.Word)
				}
			}
		}
	}
	return words
})

// isTelling reports whether a name is too particular to be met by chance, as clockRate is and flags is not.
func isTelling(name string) bool {
	const shortest = 7
	return len(name) >= shortest && name[1:] != strings.ToLower(name[1:])
}
