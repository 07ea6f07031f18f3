// Package compilers makes the scripts that stand in for a build's compilers. They make nvcc repeat bit for bit, and
// bring gcc, clang and nvcc under ccache. hipcc and cuda-g++ are scripts that run those.
//
// A wrapper takes the compiler's own place. Links in a directory on PATH would miss the builds that call a compiler by
// its path, and would mislead those that look for the toolkit beside nvcc.
package compilers

import (
	_ "embed" // for the wrapper
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/lists"
	"mvdan.cc/sh/v3/syntax"
)

//go:embed wrapper.sh
var wrapper string

// The files that the compilers' names lead to.
var (
	nvcc  = []string{"/usr/lib/nvidia-cuda-toolkit/bin/nvcc", "/usr/local/cuda-*/bin/nvcc"}
	clang = []string{
		"/usr/lib/llvm-*/bin/clang", "/usr/lib/llvm-*/bin/clang-[0-9]*", "/opt/rocm-*/lib/llvm/bin/clang-[0-9]*",
	}
)

func gcc(release string) []string { return []string{"/usr/bin/*-linux-gnu*-g[c+][c+]-" + release} }

// Uncached returns the wrappers of a build without a compile cache.
func Uncached() []jail.Wrapper {
	return []jail.Wrapper{{Programs: nvcc, Script: Cache{}.script("", "")}}
}

// Cache is a compile cache, with its paths as the build sees them.
type Cache struct {
	Program string // ccache
	Objects string
	State   string // a directory that PrepareState has filled, and that the build can write to
	Tree    string // the source tree; compiles elsewhere are not cached
	Socket  string // of a Proxy, or empty
	// System changes whenever an installed package does.
	System string
}

// PrepareState fills an empty directory for one build.
func PrepareState(dir string) error {
	return files.WriteTexts(dir, map[string]string{"nvcc.c": "", "names": ""})
}

// ListNames is the command that records the names in the unpacked tree, in which it must be run.
func (c Cache) ListNames() []string {
	const script = `find . -path ./.pc -prune -o -path ./debian -prune -o -print | LC_ALL=C sort | md5sum >"$0/names"`
	return []string{"sh", "-c", script, c.State}
}

// Wrappers returns those for a system. Objects outlive a change to the installed packages that no compiler is made of,
// and each release of gcc is known by its own packages alone, so that variants with other toolkits share its objects.
func (c Cache) Wrappers(installed []*archive.Package) (wrappers []jail.Wrapper) {
	isGcc := regexp.MustCompile(`^gcc-(\d+)$`)
	for _, p := range installed {
		if release := isGcc.FindStringSubmatch(p.Name); release != nil {
			identity := closure(installed, `^(gcc|g\+\+|gobjc|gobjc\+\+)-`+release[1]+`(-|$)`)
			wrappers = append(wrappers, jail.Wrapper{Programs: gcc(release[1]), Script: c.script(identity, "")})
		}
	}
	identity := closure(installed, `^(gcc|g\+\+|clang|llvm|lld|rocm|hipcc|nvidia-cuda|cuda)\b`)
	return append(wrappers, jail.Wrapper{Programs: slices.Concat(clang, nvcc), Script: c.script(identity, "")})
}

// Wrapper is Wrappers for a system whose packages are not known, so that any change to it counts.
func (c Cache) Wrapper() jail.Wrapper {
	return jail.Wrapper{Programs: slices.Concat(gcc("[0-9]*"), clang, nvcc), Script: c.script(c.System, "")}
}

// WriteShims puts into dir, for a user who cannot replace the compilers, wrappers that are found on PATH.
// nvcc gets none, since builds look for the toolkit beside it.
func (c Cache) WriteShims(dir string) error {
	isCompiler := regexp.MustCompile(`^(\w+-linux-\w+-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-\d+)?$`)
	programs, err := os.ReadDir("/usr/bin")
	if err != nil {
		return err
	}
	shims := map[string]string{}
	for _, program := range programs {
		if name := program.Name(); isCompiler.MatchString(name) {
			shims[name] = strings.Replace(c.script(c.System, dir), "@REAL@", "/usr/bin/"+name, 1)
		}
	}
	return files.WriteTexts(dir, shims)
}

func (c Cache) script(identity, shims string) string {
	settings := map[string]string{
		"ccache": c.Program, "objects": c.Objects, "state": c.State, "tree": c.Tree, "remote": "",
		"system": c.System, "identity": identity, "shims": shims,
	}
	if c.Socket != "" {
		settings["remote"] = fmt.Sprintf("redis+unix:%s|operation-timeout=%d", c.Socket, 2*patience.Milliseconds())
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		quoted, _ := syntax.Quote(settings[name], syntax.LangBash) // it fails only for a NUL, which no path holds
		lines = append(lines, name+"="+quoted)
	}
	return strings.Replace(wrapper, "# SETTINGS", strings.Join(lines, "\n"), 1)
}

// closure identifies the installed packages whose names match a pattern, with all that they depend on.
func closure(installed []*archive.Package, pattern string) string {
	var found []*archive.Package
	isRoot := regexp.MustCompile(pattern)
	byName := map[string][]*archive.Package{}
	for _, p := range installed {
		if isRoot.MatchString(p.Name) {
			found = append(found, p)
		}
		byName[p.Name] = append(byName[p.Name], p)
		for _, provided := range p.Provides.Relations() {
			byName[provided.Name] = append(byName[provided.Name], p)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, needed := range slices.Concat(found[i].PreDepends, found[i].Depends).Relations() {
			found = lists.AppendNew(found, byName[needed.Name]...)
		}
	}
	return archive.Solution{Install: found}.Key()
}

// Count returns how many compiles went through the cache, and how many of those it answered.
func Count(state string) (compiles, hits int) {
	root, err := os.OpenRoot(state)
	if err != nil {
		return 0, 0
	}
	defer root.Close()
	log, _ := files.ReadBlob(root, "log")
	if log == nil {
		return 0, 0
	}
	for line := range strings.Lines(string(log.Data)) {
		switch {
		case strings.HasPrefix(line, "# "):
			compiles++
		case line == "direct_cache_hit\n", line == "preprocessed_cache_hit\n":
			hits++
		}
	}
	return compiles, hits
}
