//go:build archive

package scan

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/rogpeppe/go-internal/txtar"
)

// TestRulesAgainstCompilers requires that scan reports just the samples that a real compiler rejects.
// It takes the compilers from a list such as GPUDEB_TEST_COMPILERS='cuda=12.4 /opt/a/bin/nvcc, rocm=6.4 hipcc'.
func TestRulesAgainstCompilers(t *testing.T) {
	compilers := os.Getenv("GPUDEB_TEST_COMPILERS")
	if compilers == "" {
		t.Fatal("GPUDEB_TEST_COMPILERS names no nvcc or hipcc")
	}
	for entry := range strings.SplitSeq(compilers, ",") {
		words := strings.Fields(entry)
		toolkit, goal, name, prelude := gpu.HIP, words[0], "a.hip", "#include <hip/hip_runtime.h>\n"
		command := slices.Concat(words[1:], []string{"--offload-arch=gfx900", "-fsyntax-only", "-ferror-limit=0"})
		if strings.HasPrefix(goal, "cuda") {
			toolkit, goal, name, prelude = gpu.CUDA, goal+" sm_80", "a.cu", "#include <cuda.h>\n"
			command = slices.Concat(words[1:], []string{"-arch=sm_80", "-cubin", "-w", "-o", os.DevNull})
		}
		var together []string
		eachSample(toolkit, func(r rule, text string) {
			switch {
			case strings.Contains(text, "_NVCC__"): // only ever set on NVIDIA's platform
			case r.shape == halfOperator:
				compare(t, goal, command, name, "#include <cuda_fp16.h>\n", []string{text})
			case r.shape == defined:
				compare(t, goal, command, name, "", []string{text + "\n#include <cub/cub.cuh>"})
			case r.shape == platformTest, r.shape == calledInKernel, r.minArch > 0: // these stop the compiler, or fail only in the assembler
				compare(t, goal, command, name, prelude, []string{text})
			default:
				together = append(together, text)
			}
		})
		compare(t, goal, command, name, prelude, together)
		if toolkit == gpu.CUDA {
			checkTable(t, goal, command)
			checkIncludesTable(t, goal, command)
		}
	}
}

func compare(t *testing.T, goal string, command []string, name, prelude string, samples []string) {
	source := txtar.File{Name: name, Data: []byte(prelude + strings.Join(samples, "\n") + "\n")}
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, source.Data, 0o644); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(command[0], append(command[1:], path)...).CombinedOutput()
	reported := map[int]bool{}
	for _, f := range check(t, goal, source) {
		reported[f.Line] = true
	}
	for i, text := range samples {
		rejected := err != nil && (len(samples) == 1 || regexp.MustCompile(fmt.Sprintf(`%s[(:]%d[):].* error`, name, i+2)).Match(out))
		if found := reported[i+2] || len(samples) == 1 && len(reported) > 0; rejected != found {
			t.Errorf("%s: %s: the compiler rejects it: %t, scan: %t", goal, text, rejected, found)
		}
	}
}

// checkTable requires nvcc to reject each name of the runtime, CUB and Thrust that the table says its release lacks.
func checkTable(t *testing.T, goal string, command []string) {
	toolchains, _, _ := Goals(strings.Fields(goal)[:1], nil)
	var names []string
	for word := range api.Facts() {
		for _, fact := range lacking(api.Name, word, toolchains[0]) {
			// glibc declares __tanhf too, for the host alone.
			if _, sure := fact.Lacks(toolchains[0].CUDA); sure && word != "__tanhf" && !strings.Contains(word, "::Device") &&
				!ruleOf(fact).warns && isAnyOf(fact.Part.Name, "runtime cub thrust libcu++") {
				names = append(names, word)
			}
		}
	}
	requireUndeclared(t, goal, command, names, 0, "cuda.h", "cudaTypedefs.h", "cuda_bf16.h", "cooperative_groups.h", "cub/cub.cuh",
		"thrust/device_vector.h", "thrust/functional.h", "thrust/sort.h")
}

// checkIncludesTable requires nvcc to reject each name that some much-used headers bring only in other releases.
// A few are spared, since a forward declaration satisfies this test but not the table.
func checkIncludesTable(t *testing.T, goal string, command []string) {
	toolchains, _, _ := Goals(strings.Fields(goal)[:1], nil)
	table := api.IncludesOf(gpu.CUDA)
	for _, header := range []string{"thrust/device_vector.h", "thrust/sort.h", "cub/block/block_reduce.cuh", "cuda/std/tuple", "cuda_fp16.h"} {
		// The device's pass, which alone is run here, gets more of the standard headers than the host's.
		headers := []string{header, "cuda_runtime.h", "stdio.h", "assert.h", "new", "typeinfo"}
		var numbers []int
		for _, name := range headers {
			numbers = append(numbers, table.Numbers[name])
		}
		reached := table.Reach(numbers...)
		var names []string
		for name, group := range table.ByName {
			visible := api.Fact{Part: table.Part, In: group.Visible(reached)}
			if visible.In != 0 && !visible.HoldsFor(toolchains[0].CUDA) {
				names = append(names, name)
			}
		}
		requireUndeclared(t, goal, command, names, len(names)/100, headers...)
	}
}

func requireUndeclared(t *testing.T, goal string, command, names []string, spared int, headers ...string) {
	source := "#include <" + strings.Join(headers, ">\n#include <") + ">\n"
	for i, name := range names {
		source += fmt.Sprintf("#ifndef %s\n#line %d\nnamespace n%[2]d { using ::%s; }\n#endif\n", strings.ReplaceAll(name, "::", "_"), 1001+i, name)
	}
	path := filepath.Join(t.TempDir(), "table.cu")
	if err := os.WriteFile(path, []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	out, _ := exec.Command(command[0], append(command[1:], "-Xcudafe", "--error_limit=100000", path)...).CombinedOutput()
	var declared []string
	for i, name := range names {
		if !bytes.Contains(out, fmt.Appendf(nil, "table.cu(%d): error", 1001+i)) {
			declared = append(declared, name)
		}
	}
	t.Logf("%s: with %s the table lacks %d names, of which the compiler has %q", goal, headers[0], len(names), declared)
	if len(declared) > spared {
		t.Fail()
	}
}
