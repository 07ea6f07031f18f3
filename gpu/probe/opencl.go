package probe

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// OpenCL is the loader, the headers and the drivers that register with the loader.
type OpenCL struct {
	Loader  string         `json:"loader"`
	Include string         `json:"include"`
	Drivers []OpenCLDriver `json:"drivers"`
}

// OpenCLDriver is one .icd file.
type OpenCLDriver struct {
	Name    string `json:"name"`
	File    string `json:"file"`
	Library string `json:"library"` // as the file names it
	Path    string `json:"path"`    // where that was found, if it was
}

func (s system) findOpenCL() OpenCL {
	dirs := s.libraryDirs()
	found := OpenCL{Loader: s.findShared(dirs, "libOpenCL.so.1"), Drivers: []OpenCLDriver{}}
	if header := s.first("/", "usr/include/CL/cl.h", "usr/local/include/CL/cl.h"); header != "" {
		found.Include = path.Dir(path.Dir(header))
	}
	for _, file := range s.under(cmp.Or(s.getenv("OCL_ICD_VENDORS"), "/etc/OpenCL/vendors"), "*.icd") {
		library, _, _ := strings.Cut(s.text(file), "\n")
		library = strings.TrimSpace(library)
		found.Drivers = append(found.Drivers, OpenCLDriver{
			Name: strings.TrimSuffix(path.Base(file), ".icd"), File: file, Library: library, Path: s.findShared(dirs, library),
		})
	}
	return found
}

// libraryDirs lists where the dynamic linker looks.
func (s system) libraryDirs() []string {
	dirs := strings.Split(s.getenv("LD_LIBRARY_PATH"), ":")
	for _, conf := range s.under("/", "/etc/ld.so.conf", "/etc/ld.so.conf.d/*.conf") {
		for line := range strings.Lines(s.text(conf)) {
			dirs = append(dirs, strings.TrimSpace(line))
		}
	}
	dirs = slices.DeleteFunc(dirs, isRelative)
	return append(dirs, s.under("/", "/usr/lib/*-linux-gnu*", "/usr/lib64", "/usr/lib", "/lib")...)
}

func (s system) findShared(dirs []string, library string) string {
	if path.IsAbs(library) {
		dirs = []string{"/"}
	}
	for _, dir := range dirs {
		if name := path.Join(dir, library); library != "" && s.resolve(name) != "" {
			return name
		}
	}
	return ""
}
