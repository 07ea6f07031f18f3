package scan

import (
	"cmp"
	"slices"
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
	until   gpu.Release // and the first that takes it again, if any
	unless  string      // a macro by which the project lifts the rule
	words   string
	shape   shape
	owner   string // for a member, its struct
	count   int    // for a call, its number of arguments; for an argument, its place
	minArch int    // it fails only for this CUDA target and later ones
	warns   bool   // what the scan cannot see may save the line
	message string // after the word and before the release; a default follows from gone
	remedy  string
}

// shape is how a word must stand for a rule to apply.
type shape int

const (
	anywhere        shape = iota
	called                // word(
	calledWith            // word( with count arguments
	calledWithType        // word( with the fact's type as argument count
	calledWithMask        // word( with a mask of 32 bits first
	calledInKernel        // word( in a function that runs only on the GPU
	assembled             // in a string, as an instruction without .sync
	belowFloor            // anywhere that is compiled for a target before sm_count
	template              // word<...> name
	member                // x.word, where x is an owner
	header                // #include <word>
	platformTest          // in #if, or defined by the project
	constantContext       // in a statement that needs a constant
	defined               // #define word
	redefined             // as the name of a function that the project defines for the toolkit's own types
	halfOperator          // operator+(__half, __half), outside any namespace or class
)

// isLiftedByDeclaring reports whether a project that declares the word itself escapes the rule.
func (r *rule) isLiftedByDeclaring() bool {
	return slices.Contains([]shape{anywhere, called, calledWith, calledWithType, calledWithMask, belowFloor}, r.shape)
}

func (r *rule) isAboutDefining() bool {
	return r.shape == defined || r.shape == redefined || r.shape == halfOperator
}

// followsAliases reports whether the rule is about how a word is used, which shows only where its aliases are.
func (r *rule) followsAliases() bool {
	return r.shape == calledWith || r.shape == calledWithType || r.shape == constantContext
}

var (
	cuda9   = gpu.Release{Major: 9}
	cuda101 = gpu.Release{Major: 10, Minor: 1}
	cuda11  = gpu.Release{Major: 11}
	cuda12  = gpu.Release{Major: 12}
	cuda13  = gpu.Release{Major: 13}
	rocm6   = gpu.Release{Major: 6}
	rocm7   = gpu.Release{Major: 7}
)

// handRules are what the tables cannot tell: how a word is used, and what went before the oldest release read.
// TestRulesAgainstCompilers confirms each with the releases on both sides, except where a comment gives another source.
var handRules = []rule{
	// These four are confirmed from 11.8 on. The older releases at which they began were not at hand.
	// That the warp's old instructions went in 10.1 is from gunrock's issue 527.
	{tag: "cudacc-ver", toolkit: gpu.CUDA, gone: cuda9, words: "__CUDACC_VER__",
		message: "is a string, not a number, in",
		remedy:  "use __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__ and __CUDACC_VER_BUILD__"},
	{tag: "warp-intrinsic-without-sync", toolkit: gpu.CUDA, gone: cuda101, shape: called, minArch: 70,
		words:   "__shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all",
		message: "does not compile for sm_70 and later in",
		remedy:  "use the _sync form, with a mask of the threads that take part"},
	{tag: "warp-intrinsic-without-sync", toolkit: gpu.CUDA, gone: cuda101, shape: assembled, minArch: 70,
		words:   "shfl vote",
		message: "without .sync does not assemble for sm_70 and later in",
		remedy:  "use the .sync form, with a mask of the threads that take part"},
	{tag: "removed-member", toolkit: gpu.CUDA, gone: cuda11, shape: member, owner: "cudaPointerAttributes",
		words: "memoryType isManaged", remedy: "use the member type"},

	{tag: tagTextureReference, toolkit: gpu.CUDA, gone: cuda12, shape: template, words: "texture surface",
		remedy: useTextureObjects},
	{tag: "synchronize-in-kernel", toolkit: gpu.CUDA, gone: cuda12, shape: calledInKernel, words: "cudaDeviceSynchronize",
		message: "cannot be called from device code in",
		remedy:  "move what follows it to a kernel that is launched into the stream cudaStreamTailLaunch"},
	{tag: tagRedefined, toolkit: gpu.CUDA, gone: gpu.Release{Major: 12, Minor: 2}, shape: halfOperator, warns: true,
		words: "operator", unless: "__CUDA_NO_HALF_OPERATORS__",
		message: "for __half is declared for the host and every target by",
		remedy:  "define yours only under #if CUDART_VERSION < 12020"},
	// Confirmed from 11.8 on. That it came with 11.5 is from parflow's pull request 389.
	{tag: "cub-namespace", toolkit: gpu.CUDA, gone: gpu.Release{Major: 11, Minor: 5}, shape: defined,
		words: "CUB_NS_PREFIX", unless: "CUB_NS_QUALIFIER", warns: true,
		message: "is refused without CUB_NS_QUALIFIER in", remedy: "define CUB_WRAPPED_NAMESPACE in its place"},

	// Confirmed with 5.7 and 6.4. That the break came with 6.0 is from ROCm/pytorch pull request 1315 and ROCm issue 2728.
	{tag: "old-hip-platform-macro", toolkit: gpu.HIP, gone: rocm6, shape: platformTest, words: "__HIP_PLATFORM_HCC__",
		message: "is neither set nor read, so the other branch is silently taken, in", remedy: "use __HIP_PLATFORM_AMD__"},
	{tag: "old-hip-platform-macro", toolkit: gpu.HIP, gone: rocm6, shape: platformTest, words: "__HIP_PLATFORM_NVCC__",
		message: "is neither set nor read, so the other branch is silently taken, in",
		remedy:  "use __HIP_PLATFORM_NVIDIA__"},
	// From ROCm/apex pull request 231.
	{tag: "warp-size-not-constant", toolkit: gpu.HIP, gone: rocm7, shape: constantContext, words: "warpSize",
		message: "is not a compile-time constant in", remedy: chooseWarpSize},
	// These two are from amd_warp_sync_functions.h of 6.3, 6.4 and 7.2, and the release notes of 6.2 and 7.0.
	{tag: "warp-mask-too-narrow", toolkit: gpu.HIP, gone: rocm7, shape: calledWithMask, words: syncedIntrinsics,
		message: "takes a mask of 64 bits in", remedy: "pass an unsigned long long, such as __activemask()"},
	{tag: "warp-intrinsic-disabled", toolkit: gpu.HIP, gone: gpu.Release{Major: 6, Minor: 2}, until: rocm7, shape: called,
		words: syncedIntrinsics, unless: "HIP_ENABLE_WARP_SYNC_BUILTINS", warns: true,
		message: "is not declared by default in", remedy: "define HIP_ENABLE_WARP_SYNC_BUILTINS"},
}

const syncedIntrinsics = "__shfl_sync __shfl_up_sync __shfl_down_sync __shfl_xor_sync __ballot_sync __any_sync " +
	"__all_sync __match_any_sync __match_all_sync"

var handRulesByWord = sync.OnceValue(func() map[string][]*rule {
	rules := map[string][]*rule{}
	for i, r := range handRules {
		for word := range strings.FieldsSeq(r.words) {
			rules[word] = append(rules[word], &handRules[i])
		}
	}
	return rules
})

func (r *rule) holdsFor(t gpu.Toolchain) bool {
	release := t.Release(r.toolkit)
	if t.Toolkit == gpu.HIPNVIDIA && r.toolkit == gpu.HIP && r.shape != platformTest {
		return false // the rest are about AMD's device code
	}
	return !release.Before(r.gone) && (r.until.IsZero() || release.Before(r.until))
}

// rulesFor returns the rules about a word that hold for the toolchain. Of those that match, the first counts.
func (c *checker) rulesFor(word string) []*rule {
	rules, done := c.rules[word]
	if done || api.Facts()[word] == nil && handRulesByWord()[word] == nil && !api.IsListed(word) {
		return rules
	}
	for _, r := range handRulesByWord()[word] {
		if r.holdsFor(c.toolchain) && (r.unless == "" || !c.project.mayDefine(r.unless)) {
			rules = append(rules, r)
		}
	}
	for _, kind := range []api.Kind{api.Name, api.Header, api.Member, api.Call, api.Argument} {
		for _, fact := range lacking(kind, word, c.toolchain) {
			rules = append(rules, ruleOf(fact))
		}
	}
	rules = append(rules, c.rulesOfWhatIsThere(word)...)
	c.rules[word] = rules
	return rules
}

// rulesOfWhatIsThere returns the rules about a name that the release has, and about a header that none has.
func (c *checker) rulesOfWhatIsThere(word string) []*rule {
	var rules []*rule
	for _, fact := range api.Facts()[word] {
		r := &rule{toolkit: fact.Part.Toolkit, warns: true}
		release := c.toolchain.Release(r.toolkit)
		switch earlier := (gpu.Release{Major: release.Major - 1}); {
		case !fact.HoldsFor(release):
			continue
		case fact.Kind == api.Deprecated && c.project.refusesDeprecated():
			r.tag, r.message = "deprecated-name", "is deprecated, and the build has -Werror, so it may fail in"
			r.remedy = cmp.Or(adviceFor(word), "add -Wno-error=deprecated-declarations")
		case fact.Kind == api.Floor && c.toolchain.Toolkit == gpu.CUDA:
			r.tag, r.shape, r.message = tagNeedsNewer, belowFloor, "is not declared for targets before sm_"+fact.Detail+" in"
			r.count, _ = strconv.Atoi(fact.Detail)
			r.remedy = "guard it with #if __CUDA_ARCH__ >= " + fact.Detail + "0, or build with a newer toolkit"
		case fact.Kind == api.Name && isIntrinsic(word) && !fact.HoldsFor(earlier):
			r.tag, r.shape, r.message = tagRedefined, redefined, "is already declared by"
			_, when := fact.Change(earlier)
			r.remedy = "define yours only for older releases: it " + when
		default:
			continue
		}
		rules = append(rules, r)
	}
	toolkit, release := c.toolchain.Compiles()
	if api.IsListed(word) && api.Facts()[word] == nil && strings.HasPrefix(word, "hip/") == (toolkit == gpu.HIP) {
		read := api.IncludesOf(toolkit).Part.Read
		if release.Major >= read[0].Major && !read[len(read)-1].Before(release) {
			rules = append(rules, &rule{tag: "removed-header", toolkit: toolkit, shape: header, warns: true,
				message: "is in no release that was read, so it is hardly in", remedy: lookForSuccessor})
		}
	}
	return rules
}

// unsyncedInstruction returns the instruction of PTX for a whole warp that a string has without .sync, if any.
func unsyncedInstruction(literal string) string {
	switch {
	case containsAny(literal, "shfl.up. shfl.down. shfl.bfly. shfl.idx."):
		return "shfl"
	case containsAny(literal, "vote.all. vote.any. vote.uni. vote.ballot."):
		return "vote"
	}
	return ""
}

// isIntrinsic reports whether a name is of device code, and has no vendor's prefix.
func isIntrinsic(name string) bool {
	return strings.HasPrefix(name, "__") || strings.HasPrefix(name, "make_")
}

// lacking returns the facts about a word that the toolchain's releases lack.
func lacking(kind api.Kind, word string, t gpu.Toolchain) []*api.Fact {
	var facts []*api.Fact
	for _, fact := range api.Facts()[word] {
		release := t.Release(fact.Part.Toolkit)
		if fact.Kind != kind || release.IsZero() || isROCmThrust(fact) && t.Toolkit != gpu.HIP {
			continue
		}
		if lacks, _ := fact.Lacks(release); lacks {
			facts = append(facts, fact)
		}
	}
	return facts
}

func isROCmThrust(fact *api.Fact) bool {
	return fact.Part.Toolkit == gpu.HIP && fact.Part.Name == "thrust"
}

func ruleOf(fact *api.Fact) *rule {
	r := &rule{toolkit: fact.Part.Toolkit, fact: fact}
	switch fact.Kind {
	case api.Name: // what a library keeps to itself is read less well
		r.warns = strings.Contains(fact.Word, "::detail::") || strings.Contains(fact.Word, "::cuda_cub::")
	case api.Header: // the include path may name the directory of one of ROCm's libraries
		r.shape, r.warns = header, r.toolkit == gpu.HIP && !strings.Contains(fact.Word, "/")
	case api.Argument:
		r.shape = calledWithType
		r.count, _ = argumentOf(fact)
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
			if r.shape != halfOperator { // too common a word; skim looks for the rest
				words.add(word)
			}
		}
	}
	for _, facts := range api.Facts() {
		for _, fact := range facts {
			switch fact.Kind {
			case api.Name, api.Header, api.Call, api.Argument, api.Deprecated, api.Floor:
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
