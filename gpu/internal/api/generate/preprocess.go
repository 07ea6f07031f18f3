package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
)

// graph is what the real preprocessor showed of a release. The toolkit's files have the names that programs include
// them by, and the system's have their whole paths.
type graph struct {
	public   map[string]string   // the name of each file that is a public header
	includes map[string][]string // by file
	declares map[string][]string // by file
	words    map[string]bool     // see contents
}

// preprocess runs g++'s preprocessor over the public headers, with the macros that the release's compiler defines.
// files says where all the toolkit's headers lie.
func (r *release) preprocess(files map[string]string, public []string) (*graph, error) {
	dir, err := os.MkdirTemp("", "facts")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for name, file := range files {
		if err := link(file, filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	run := func(options ...string) (string, error) {
		var complaints bytes.Buffer
		command := exec.Command("g++", slices.Concat(options, r.compilerMacros(), []string{"-I.", "-w", "-xc++", "-"})...)
		command.Dir, command.Stderr, command.Env = dir, &complaints, append(os.Environ(), "LC_ALL=C")
		command.Stdin = strings.NewReader("#include <" + strings.Join(public, ">\n#include <") + ">\n")
		// Headers that do not go together say #error, and the preprocessor goes on.
		output, err := command.Output()
		if _, fatal, stopped := strings.Cut(complaints.String(), "fatal error:"); stopped || err != nil && len(output) == 0 {
			return "", fmt.Errorf("preprocessing %s %s: %w:%s", r.toolkit.Title(), r.number, err, fatal)
		}
		return string(output), nil
	}
	// What belongs to other packages, such as OpenGL, is made empty.
	needed, err := run("-M", "-MG")
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(needed) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err != nil && filepath.IsLocal(name) {
			if err := link(os.DevNull, filepath.Join(dir, name)); err != nil {
				return nil, err
			}
		}
	}
	output, err := run("-E", "-dI", "-dD")
	return readPreprocessed(output, files), err
}

func link(file, name string) error {
	file, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.Symlink(file, name)
}

func (r *release) compilerMacros() []string {
	macros := `-std=c++17 -D__CUDACC__ -D__NVCC__ -D__CUDACC_VER_MAJOR__=%d -D__CUDACC_VER_MINOR__=%d
		-D__CUDACC_VER_BUILD__=0 -D__CUDA_ARCH_LIST__=800`
	if r.toolkit == gpu.HIP {
		macros = `-std=c++17 -D__HIP__ -D__HIPCC__ -D__HIP_PLATFORM_AMD__ -D__CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__
			-D__clang__ -D__clang_major__=17 -D__has_feature(x)=0 -D__has_extension(x)=0 -DROCM_VERSION=%d%02d00
			-D__HIP_DEVICE_COMPILE__` // this pass brings less than the host's, and a source must get through both
	}
	return strings.Fields(fmt.Sprintf(macros, r.number.Major, r.number.Minor))
}

// readPreprocessed reads the output of -E -dI -dD. That keeps each #include that was met, though a file is entered
// only the first time.
func readPreprocessed(output string, files map[string]string) *graph {
	const program = "<stdin>"
	g := &graph{public: map[string]string{}, includes: map[string][]string{}, declares: map[string][]string{}}
	var current, pending string
	p := &parser{contents: newContents(newVocabulary())}
	p.declared = func(name string) { g.declares[current] = append(g.declares[current], name) }
	asked, found := map[string][]string{}, map[string][]string{} // the system's headers: by who asks, and by what for
	var line []string
	for l := (&clex.Lexer{Text: output}); l.More(); {
		line = line[:0]
		l.Line(func(token string, _ int32, _ bool) bool {
			line = append(line, token)
			return true
		})
		switch {
		case len(line) == 0 || line[0] != "#":
			p.feed(line)
		case len(line) < 3:
		case clex.IsDigit(line[1][0]):
			current = path.Clean(strings.Trim(line[2], `"`))
			if len(line) > 3 && line[3] == "1" && !slices.Contains(found[pending], current) {
				found[pending] = append(found[pending], current)
			}
		case line[1] == "define":
			p.declared(line[2])
		case strings.HasPrefix(line[1], "include"):
			pending = strings.Trim(strings.Join(line[2:], ""), `<>"`)
			if beside := path.Join(path.Dir(current), pending); line[2][0] == '"' && files[beside] != "" {
				pending = beside
			} else if line[1] == "include_next" {
				pending = "next " + pending
			}
			if files[pending] != "" {
				found[pending] = []string{pending}
			}
			asked[current] = append(asked[current], pending)
		}
	}
	for file, names := range asked {
		for _, name := range names {
			g.includes[file] = append(g.includes[file], found[name]...)
		}
	}
	for _, name := range asked[program] {
		for _, file := range found[name] {
			g.public[file] = name
		}
	}
	for file, names := range g.declares {
		g.declares[file] = slices.DeleteFunc(names, func(name string) bool { return !isFollowed(name, file) })
	}
	g.words = p.words
	return g
}

// own returns the public headers that a file includes, and visits the names that it declares. Both may happen through
// files that are not public.
func (g *graph) own(file string, visit func(file, name string)) (headers []string) {
	seen := map[string]bool{file: true}
	for queue := []string{file}; len(queue) > 0; queue = queue[1:] {
		for _, name := range g.declares[queue[0]] {
			visit(queue[0], name)
		}
		for _, next := range g.includes[queue[0]] {
			switch {
			case seen[next]:
			case g.public[next] != "":
				headers = append(headers, g.public[next])
			default:
				queue = append(queue, next)
			}
			seen[next] = true
		}
	}
	return headers
}
