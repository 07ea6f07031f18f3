package probe

import (
	"path"

	"github.com/gpudeb/gpudeb/gpu"
)

// HIP is one installation of HIP's headers.
type HIP struct {
	Release gpu.Release `json:"release"`
	Layout  gpu.Layout  `json:"layout"`
	Root    string      `json:"root"`
	HIPCC   string      `json:"hipcc"`
	// Platform is the one in force, "amd" or "nvidia", and Macro the one that selects it in the headers.
	Platform string `json:"platform"`
	Macro    string `json:"macro"`
	// Platforms are those that it has headers for.
	Platforms []string `json:"platforms"`
}

func (s system) findHIP(prefixes []string, hasCUDA bool) []HIP {
	found, seen := []HIP{}, map[string]bool{}
	for _, prefix := range prefixes {
		header := s.first(prefix, "include/hip/hip_version.h", "hip/include/hip/hip_version.h")
		text := s.text(header)
		release := gpu.Release{Major: defined(text, "HIP_VERSION_MAJOR"), Minor: defined(text, "HIP_VERSION_MINOR")}
		if release.Major < 0 || release.Minor < 0 || seen[s.resolve(header)] {
			continue
		}
		seen[s.resolve(header)] = true
		hip := HIP{
			Release: release, Layout: s.layout(prefix, gpu.AMDLayout), Root: prefix,
			HIPCC: s.first(prefix, "bin/hipcc", "hip/bin/hipcc"), Platforms: []string{},
		}
		if s.first(path.Dir(header), "amd_detail", "hcc_detail") != "" {
			hip.Platforms = append(hip.Platforms, "amd")
		}
		if s.first(path.Dir(header), "nvidia_detail", "nvcc_detail") != "" {
			hip.Platforms = append(hip.Platforms, "nvidia")
		}
		hip.Platform, hip.Macro = gpu.HIPPlatform(s.hipToolkit(prefix, hasCUDA), release)
		found = append(found, hip)
	}
	return found
}

// hipToolkit chooses as hipconfig does: by $HIP_PLATFORM, and otherwise AMD unless only CUDA is there to build on.
func (s system) hipToolkit(prefix string, hasCUDA bool) gpu.Toolkit {
	switch s.getenv("HIP_PLATFORM") {
	case "nvidia", "nvcc":
		return gpu.HIPNVIDIA
	case "amd", "hcc":
		return gpu.HIP
	}
	if hasCUDA && s.first(prefix, "llvm/bin/clang++", "lib/llvm/bin/clang++", "bin/clang++*") == "" {
		return gpu.HIPNVIDIA
	}
	return gpu.HIP
}
