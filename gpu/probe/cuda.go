package probe

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/limits"
)

// CUDA is one installed CUDA toolkit. A part that it lacks is empty.
type CUDA struct {
	Release gpu.Release `json:"release"`
	Layout  gpu.Layout  `json:"layout"`
	Root    string      `json:"root"`
	NVCC    string      `json:"nvcc"`
	Include string      `json:"include"`
	// Libdevice is one file since CUDA 9, and before that one for each generation of GPU.
	Libdevice []string `json:"libdevice"`
	// HostCompiler is the best C++ compiler here that the release accepts.
	HostCompiler string `json:"host_compiler"`
}

func (s system) findCUDA(prefixes []string) []CUDA {
	toolkits, seen := []CUDA{}, map[string]bool{}
	for _, prefix := range prefixes {
		nvcc := s.first(prefix, "bin/nvcc")
		header := s.first(prefix, "include/cuda_runtime_api.h", "targets/*/include/cuda_runtime_api.h", "include/cuda.h")
		// Links make one toolkit show under several prefixes, such as /usr, / and Debian's skeleton /usr/lib/cuda.
		if nvcc == "" && header == "" || nvcc != "" && seen[s.resolve(nvcc)] || nvcc == "" && seen[s.resolve(header)] {
			continue
		}
		for _, name := range append(s.under(prefix, "include/cuda.h", "lib/nvidia-cuda-toolkit/bin/nvcc"), nvcc, header) {
			seen[s.resolve(name)] = true
		}
		layout := s.layout(prefix, gpu.NVIDIALayout)
		toolkit := CUDA{Release: s.cudaRelease(prefix, header, nvcc), Layout: layout, Root: prefix, NVCC: nvcc}
		if toolkit.Release.IsZero() && nvcc == "" {
			continue // Linux has an unrelated cuda.h
		}
		if header != "" {
			toolkit.Include = path.Dir(header)
		}
		toolkit.Libdevice, toolkit.HostCompiler = s.libdevice(prefix), s.hostCompiler(prefix, toolkit.Release)
		toolkits = append(toolkits, toolkit)
	}
	return toolkits
}

func (s system) layout(prefix string, vendors gpu.Layout) gpu.Layout {
	switch {
	case s.first(prefix, "conda-meta") != "":
		return gpu.CondaLayout
	case prefix == "/usr":
		return gpu.DebianLayout
	}
	return vendors
}

// cudaRelease asks the headers, then NVIDIA's version files, then the text that nvcc --version would print.
func (s system) cudaRelease(prefix, header, nvcc string) gpu.Release {
	text := s.text(header)
	if number := max(defined(text, "CUDART_VERSION"), defined(text, "CUDA_VERSION")); number >= 1000 {
		return gpu.Release{Major: number / 1000, Minor: number % 1000 / 10}
	}
	_, versions, _ := strings.Cut(s.text(path.Join(prefix, "version.json")), `"cuda"`)
	for _, stated := range []string{
		strings.TrimLeft(after(versions, `"version"`), `:" `),
		after(s.text(s.first(prefix, "version.txt", "lib/cuda/version.txt")), "CUDA Version"),
	} {
		if release, err := gpu.ParseRelease(stated); err == nil {
			return release
		}
	}
	if wrapped := s.first(prefix, "lib/nvidia-cuda-toolkit/bin/nvcc"); wrapped != "" {
		nvcc = wrapped
	}
	release, _ := gpu.ParseRelease(after(s.read(nvcc, limits.File), "Cuda compilation tools, release"))
	return release
}

func (s system) libdevice(prefix string) []string {
	for _, dir := range []string{"nvvm/libdevice", "lib/nvidia-cuda-toolkit/libdevice", "share/cuda"} {
		if files := s.under(prefix, dir+"/libdevice*.bc"); len(files) > 0 {
			return files
		}
	}
	return []string{}
}

func (s system) hostCompiler(prefix string, release gpu.Release) string {
	for _, compiler := range gpu.HostCompilers(release) {
		if name := s.first("/usr/bin", compiler.CXX()); name != "" {
			return name
		}
		// conda's compilers carry no version in their names.
		record := fmt.Sprintf("conda-meta/gxx_impl_*-%d.*.json", compiler.Major)
		if compiler.Family == gpu.GCC && s.first(prefix, record) != "" {
			return s.first(prefix, "bin/*-conda-linux-gnu-g++")
		}
	}
	return ""
}

func (c CUDA) check() finding.List {
	if c.Release.IsZero() {
		return finding.List{finding.Warnf(finding.TagUnknownToolkitRelease, "this CUDA toolkit's release cannot be read")}
	}
	findings := gpu.CheckRelease(gpu.CUDA, c.Release)
	if c.NVCC == "" {
		return findings
	}
	wanted := gpu.LibdeviceFile(c.Release)
	if !slices.ContainsFunc(c.Libdevice, func(name string) bool { return path.Base(name) == wanted }) {
		findings = append(findings, finding.Warnf("libdevice-missing", "CUDA %s lacks %s, which nvcc needs",
			c.Release, wanted).Remedyf("install the toolkit's NVVM package"))
	}
	compilers := gpu.HostCompilers(c.Release)
	if c.HostCompiler == "" && len(compilers) > 0 && c.Root != "/" { // a bare prefix has none
		missing := finding.Warnf("host-compiler-missing", "no compiler that CUDA %s accepts was found", c.Release)
		findings = append(findings, missing.Remedyf("to install one: apt install %s", compilers[0].Package()))
	}
	return findings
}

// findLibrary finds the headers that state a version by three macros: at most one for each version in a prefix.
func (s system) findLibrary(prefixes []string, pattern, major, minor, patch string) []Library {
	libraries, seen := []Library{}, map[string]bool{}
	for _, prefix := range prefixes {
		headers := s.under(prefix, "include/"+pattern, "include/*-linux-gnu/"+pattern, "targets/*/include/"+pattern)
		for _, header := range headers {
			text := s.text(header)
			version := fmt.Sprintf("%d.%d.%d", defined(text, major), defined(text, minor), defined(text, patch))
			if !strings.Contains(version, "-") && !seen[s.resolve(header)] && !seen[prefix+version] {
				libraries = append(libraries, Library{Version: version, Header: header})
			}
			seen[s.resolve(header)], seen[prefix+version] = true, true
		}
	}
	return libraries
}
