package gpu

import (
	"bytes"
	"embed"
	"fmt"
	"slices"
	"strings"
)

// helpers holds the parts of a generated debian/ that are the same in every package.
//
//go:embed helpers
var helpers embed.FS

func helper(name string) []byte {
	data, _ := helpers.ReadFile("helpers/" + name)
	return data
}

// DebianFiles returns what a cell's source package needs in debian/, by name: gpu.mk and, if there are targets,
// the files through which it makes the build follow them. They work in any build of the source, without gpudeb.
func (t Toolchain) DebianFiles() (map[string][]byte, error) {
	s, err := t.checkedSettings(true)
	files := map[string][]byte{"gpu.mk": s.makefile()}
	if len(t.Targets) > 0 {
		files["gpu.cmake"] = slices.Concat(s.cmakeFile(), s.cmakeForOtherRelease(), helper("retarget.cmake"))
		// The C source has an ending that no build's search for *.c picks up.
		files["gpu-targets.c.in"], files["gpu-targets.pl"] = helper("gpu-targets.c.in"), helper("gpu-targets.pl")
	}
	return files, err
}

func (s settings) makefile() []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "# %s\n", banner)
	for _, v := range withValues(s.description, s.environment) {
		value := makeQuote(v.value())
		switch v.merge {
		case addWords: // dh runs debian/rules from within debian/rules, so adding twice must equal adding once
			fmt.Fprintf(&out, "gpu_words := %s\n", value)
			value = fmt.Sprintf("$(strip $(filter-out $(gpu_words),$(%s)) $(gpu_words))", v.name)
		case firstInPath:
			value += ":$(" + v.name + ")"
		}
		fmt.Fprintf(&out, "export %s := %s\n", v.name, value)
	}
	s.followInstalled(&out)
	if len(s.targetFlags) > 0 {
		out.Write(helper("retarget.mk"))
	}
	header := s.header(func(v variable) string {
		if s.followsRelease(v) {
			return `"$(` + v.name + `)"`
		}
		return strings.ReplaceAll(cQuote(v.value()), "$", "$$")
	})
	fmt.Fprintf(&out, "\n# To write it, in a recipe: $(file >gpu_config.h,$(GPU_HEADER))\ndefine GPU_HEADER :=\n%sendef\n",
		header)
	out.WriteString("\n# The including makefile still finds its own name at the end of this list.\n" +
		"MAKEFILE_LIST := $(filter-out $(lastword $(MAKEFILE_LIST)),$(MAKEFILE_LIST))\n")
	return out.Bytes()
}

// makeQuote writes the right side of a := assignment.
// The empty reference $() shields what make would otherwise act on.
func makeQuote(value string) string {
	quoted := strings.NewReplacer("$", "$$", "#", `\#`, `\`, `\$()`).Replace(value)
	if strings.TrimSpace(quoted) != quoted {
		return "$()" + quoted + "$()"
	}
	return quoted
}

// followInstalled lets a rebuild of the same source, such as a binNMU, work with the suite's next toolkit.
func (s settings) followInstalled(out *bytes.Buffer) {
	if len(s.installed) == 0 {
		return
	}
	out.WriteString("\n# A later rebuild of this source, such as a binNMU, may be given other releases.\n" +
		"gpu_installed = $(shell dpkg-query -W -f '$${Version}' $(1) 2>/dev/null | grep -oE '^[0-9]+[.][0-9]+')\n")
	for i, v := range s.installed {
		fmt.Fprintf(out, "export %s := $(or $(call gpu_installed,%s),$(%[1]s))\n", v.name, v.value())
		if i == 0 {
			fmt.Fprintf(out, "ifneq ($(%s),$(GPU_TOOLKIT_VERSION))\n"+
				"export GPU_OTHER_RELEASE := yes\nexport GPU_TOOLKIT_VERSION := $(%[1]s)\nendif\n", v.name)
		}
	}
	out.Write(s.forOtherRelease)
}

// followsRelease reports whether gpu.mk can change a variable when it finds another release installed.
func (s settings) followsRelease(v variable) bool {
	return len(s.installed) > 0 && (strings.HasSuffix(v.name, "_VERSION") && !strings.HasPrefix(v.name, "GPU_PACKAGE_") ||
		hasWord("GPU_HOST_CC GPU_HOST_CXX GPU_TARGETS GPU_TARGET_FLAGS GPU_CUDA_CAPABILITIES", v.name))
}

// cmakeForOtherRelease takes from gpu.mk's environment what that has changed.
func (s settings) cmakeForOtherRelease() []byte {
	if len(s.installed) == 0 {
		return nil
	}
	out := []byte("\nif(DEFINED ENV{GPU_OTHER_RELEASE})\n")
	fromEnvironment := map[string]string{
		"CMAKE_CUDA_ARCHITECTURES": "CUDAARCHS", "CMAKE_CUDA_HOST_COMPILER": "CUDAHOSTCXX",
	}
	for _, v := range withValues(s.description, s.cmake) {
		if s.followsRelease(v) {
			fromEnvironment[v.name] = v.name
		}
		if name := fromEnvironment[v.name]; name != "" {
			out = fmt.Appendf(out, "  string(REPLACE \" \" \";\" gpu_value \"$ENV{%s}\")\n"+
				"  set(%s \"${gpu_value}\" CACHE STRING \"\" FORCE)\n", name, v.name)
		}
	}
	return append(out, "endif()\n"...)
}
