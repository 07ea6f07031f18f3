package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// neverDefined matches the macros that are set only while a vendor builds its library or its manual.
var neverDefined = regexp.MustCompile(`^(0|__CUDA_API_VERSION_INTERNAL|__CUDART_API_VERSION_INTERNAL|\w*DOXYGEN\w*)$`)

// branch is an open #if.
type branch struct {
	dead, restDead bool
	floor          int      // the oldest target that may take it, or 0
	before         position // each branch starts from here, since several may open the same brace
}

// readHeader adds what a header declares. Every branch of its conditions counts, unless no user can take it.
func (c *contents) readHeader(text string) {
	p := &parser{contents: c}
	var open []branch
	var line []string
	for l := (&clex.Lexer{Text: text}); l.More(); {
		line = line[:0]
		hasParameters := false
		l.Line(func(token string, _ int32, touches bool) bool {
			hasParameters = hasParameters || len(line) == 3 && token == "(" && touches
			line = append(line, token)
			return true
		})
		live, last := !slices.ContainsFunc(open, func(b branch) bool { return b.dead }), len(open)-1
		switch {
		case len(line) < 2 || line[0] != "#":
			p.floor = 0
			for _, b := range open {
				p.floor = max(p.floor, b.floor)
			}
			if live {
				p.feed(line)
			}
		case strings.HasPrefix(line[1], "if"):
			never, always := judge(line[1:])
			open = append(open, branch{dead: never, restDead: always, floor: floorOf(line), before: p.clone()})
		case strings.HasPrefix(line[1], "el") && last >= 0:
			never, _ := judge(line[1:])
			open[last].dead, open[last].floor = open[last].restDead || never, floorOf(line)
			if !open[last].dead {
				p.position = open[last].before.clone()
			}
		case line[1] == "endif" && last >= 0:
			open = open[:last]
		case line[1] == "define" && len(line) > 2 && live:
			c.define(line[2], slices.Clone(line[3:]), hasParameters)
		}
	}
}

// floorOf gives 80 for a condition that asks for __CUDA_ARCH__ >= 800.
func floorOf(directive []string) (floor int) {
	for i := 2; i < len(directive); i++ {
		if directive[i-2] == "__CUDA_ARCH__" && directive[i-1] == ">=" {
			floor, _ = strconv.Atoi(directive[i])
		}
	}
	return floor / 10
}

// judge decides a condition that tests one macro of neverDefined.
func judge(directive []string) (never, always bool) {
	words := lists.Without(directive[1:], func(token string) bool {
		return token == "defined" || token == "(" || token == ")" || token == "!"
	})
	if len(words) != 1 || !neverDefined.MatchString(words[0]) {
		return false, false
	}
	negated := directive[0] == "ifndef" || slices.Contains(directive, "!")
	return !negated, negated
}

func (c *contents) define(name string, body []string, hasParameters bool) {
	c.declareGlobal(name)
	for _, token := range append(body, name) {
		c.words[token] = true
	}
	switch {
	case hasParameters:
		c.counts[name] = append(c.counts[name], anyCount)
	case len(body) == 1 && clex.IsName(body[0]):
		c.aliases[name] = append(c.aliases[name], body[0])
		if strings.HasPrefix(body[0], name+"_v") { // the library's name for the function, which bindings use
			c.declareGlobal(body[0])
		}
		fallthrough
	default:
		c.macros[name] = body
	}
}

var (
	// distinctive matches the global names that a program is unlikely to have from anywhere else.
	distinctive = regexp.MustCompile(`^(` +
		`(cuda|cu|nv|hip|roc|rsmi_|miopen|nccl|npp[is]?|PFN_cu)[A-Z_]\w+|(CU|Npp|Cub)\w{4,}|` +
		`(cu|hip|roc)(blas|sparse|solver|fft|rand|pti|rtc)\w+|nv(ml|tx|rtc|jpeg)\w+|` +
		`(NPP|NVML|NVTX|NVRTC|NVJPEG|NVP[AW]|THRUST|CCCL|HIP|ROC|MIOPEN|NCCL|RSMI)[A-Z]*_\w+|` +
		`_(LIBCUDACXX|CCCL)_[A-Z]\w+|make_bfloat162|make_\w+4_(16|32)a|(u?long(long)?|double)4|` +
		`__[a-z]\w*[a-z0-9]|[a-z]\w+Info(_t)?|(texture|surface)Reference|\w+4_(16|32)a)$`)
	// ownedElsewhere matches what compilers and C libraries also supply, and include guards.
	ownedElsewhere = regexp.MustCompile(`^__(builtin|ockl|ocml|llvm|atomic|internal|cuda|nv_[a-z]+_impl|hip_internal|` +
		`host|device|global|shared|has_|assert|is|sign|fin|cxa|libcpp|cccl|int\d+$|float\d+$)|` +
		`_H(PP)?_*$|_DETAIL_|_PP_|_impl$`)
)

func (c *contents) declareGlobal(name string) {
	if distinctive.MatchString(name) && !ownedElsewhere.MatchString(name) {
		c.items[item{kind: api.Name, word: name}] = true
	}
}
