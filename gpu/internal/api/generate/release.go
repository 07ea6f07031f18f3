package main

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
)

// release is what was read of one release of a toolkit.
type release struct {
	toolkit gpu.Toolkit
	number  gpu.Release
	parts   map[string]*contents
	files   map[string]string // where each header lies
	vocabulary

	targets    []string // nvcc's
	gcc, clang int      // the newest that nvcc accepts
}

// item is something that a release has or lacks.
type item struct {
	kind         api.Kind
	word, detail string
}

// vocabulary is what the parts of a release share, since one's functions take another's types.
type vocabulary struct {
	aliases map[string][]string // by typedef or by macro
	members map[string][]string // by struct
	values  map[string][]string // by enum
}

func newVocabulary() vocabulary {
	return vocabulary{map[string][]string{}, map[string][]string{}, map[string][]string{}}
}

// contents is what one part of a release holds.
type contents struct {
	isRead bool // its headers, or the compiler, were there
	items  map[item]bool
	// words has every name in the part's code, and with their namespace those that stand directly in one.
	// Declarations are only guessed at, so a name counts as gone only when it is not even among these.
	words map[string]bool
	vocabulary
	macros     map[string][]string   // the body of each macro that has no parameters
	counts     map[string][]int      // the numbers of arguments that each function takes; -1 stands for any
	overloads  map[string][][]string // the types of each function's parameters
	deprecated map[string]bool       // false where a function has some form that is not
	floors     map[string]int        // the oldest target that each name is declared for, or 0
}

func newContents(shared vocabulary) *contents {
	return &contents{
		items: map[item]bool{}, words: map[string]bool{}, vocabulary: shared, macros: map[string][]string{},
		counts: map[string][]int{}, overloads: map[string][][]string{}, deprecated: map[string]bool{},
		floors: map[string]int{},
	}
}

func (r *release) part(name string) *contents {
	if r.parts[name] == nil {
		r.parts[name] = newContents(r.vocabulary)
	}
	return r.parts[name]
}

func (r *release) hasRead(part string) bool { return r.parts[part] != nil && r.parts[part].isRead }

const runtimePart = "runtime" // with the driver's API

// libraries are the parts that are known by how their files' names begin.
var libraries = strings.Fields(`cublas cusparse cusolver cufft curand npp nvjpeg nvml nvrtc nvjitlink nvtx cupti
	cub/ thrust/ cuda/ hipblaslt hipblas-common hipblas hipcub hipfft hiprand hipsolver hipsparse
	rocblas rocfft rocprim rocrand rocsolver rocsparse rocm_smi rccl miopen`)

// partOf names the part that a header or a library belongs to, or gives "" for what is not covered.
func partOf(name string) string {
	name = otherSpellings.Replace(strings.ToLower(name))
	for _, library := range libraries {
		if strings.HasPrefix(name, library) {
			return strings.TrimSuffix(strings.Replace(library, "cuda/", "libcu++", 1), "/")
		}
	}
	if runtimeHeader.MatchString(name) {
		return runtimePart
	}
	return ""
}

var (
	otherSpellings = strings.NewReplacer("nvtoolsext", "nvtx", "cudalibxt", "cufft", "nvperf", "cupti", "nv/", "cuda/")

	runtimeHeader = regexp.MustCompile(`^(hip/|crt/|cooperative_groups|cuda(\.|_|gl|egl|vdpau|typedefs)|cucomplex|mma\.|` +
		`(builtin|channel|common|device|driver|host|library|math|sm|surface|texture|vector)_)`)
	// These come in packages of their own, are for the other vendor's GPUs, or list every call that there ever was.
	passedOver = regexp.MustCompile(`cuda_(profiler_api|stdint)|nvidia_detail|nvcc_detail|backend/cub/|` +
		`hip_prof_str|hip_api_trace|_cbid\.h|\.(cmake|txt|md|f90|mod|in|py)$`)
	headerPath  = regexp.MustCompile(`^.*?/include/(?:(cccl)/|x86_64-linux-gnu/)?(.+)$`)
	libraryPath = regexp.MustCompile(`/lib([^/.]+)\.so$`)
)

func (r *release) read(dir string) error {
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, regular := filepath.Join(dir, name), entry.Type().IsRegular()
		header, library := headerPath.FindStringSubmatch(name), libraryPath.FindStringSubmatch(name)
		if header != nil && regular {
			r.files[header[2]] = file
		}
		switch {
		case passedOver.MatchString(name):
		case header != nil && partOf(header[2]) != "":
			if top, _, _ := strings.Cut(header[2], "/"); header[1] != "" {
				r.part(partOf(header[2])).items[item{api.Nested, top, header[1]}] = true
			}
			return r.readHeader(header[2], file, regular)
		case library != nil && !slices.Contains([]string{"", runtimePart}, partOf(library[1])):
			r.part(partOf(library[1])).items[item{kind: api.Library, word: library[1]}] = true
		case regular && path.Base(name) == "nvcc" && !strings.HasSuffix(name, "usr/bin/nvcc"): // that is Debian's wrapper
			return r.readNVCC(file)
		case regular && strings.HasPrefix(path.Base(name), "libclang-cpp.so"):
			return r.readClang(file)
		}
		return nil
	})
	for _, part := range r.parts {
		part.resolve()
	}
	// Debian has a whole release in one package, so a library that is not there had not come yet.
	if _, err := os.Stat(filepath.Join(dir, "nvidia-cuda-dev")); err == nil {
		r.part("nvjitlink").isRead = true
	}
	return err
}

func (r *release) readHeader(name, file string, regular bool) error {
	part := r.part(partOf(name))
	part.isRead = true
	if !isInternal(strings.Split(name, "/")) || api.IsListed(name) {
		part.items[item{kind: api.Header, word: name}] = true
	}
	if !regular {
		return nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	part.readHeader(string(text))
	if name == "crt/host_config.h" {
		return r.readHostCompilers(string(text))
	}
	return nil
}

// isInternal reports whether a path of directories or namespaces is not meant for a library's users.
func isInternal(path []string) bool {
	return slices.ContainsFunc(path, func(name string) bool {
		return strings.HasPrefix(name, "_") || strings.Contains(name, "detail") || strings.Contains(name, "internal")
	})
}
