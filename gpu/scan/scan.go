// Package scan finds the lines of a source tree that a given release of CUDA or ROCm rejects.
//
// It reads C and C++ as the preprocessor does: comments, strings and unused macros do not count, and #if is evaluated
// with the release's own version macros. A line that is compiled, as far as can be told, gets an error; one that
// depends on the project's configuration gets a warning. No compiler is run, so whether a file is built at all is
// not known.
package scan

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// The limits on what is scanned. What lies past the first two is passed over, with a warning.
const (
	MaxFileSize = limits.Text
	MaxTokens   = limits.Entries  // of one file
	MaxTreeSize = 2 * limits.File // the sources and build files together; PyTorch has 70 MB
)

// Tree is the sources and build files of a project. Its zero value is empty. It is safe for concurrent use.
type Tree struct {
	mu      sync.Mutex
	files   map[string]*file
	size    int64
	skipped finding.List
	project *project // the index over files, made by the first Check
}

// file is a source or a build file.
type file struct {
	name     string
	text     string
	language buildLanguage

	variables map[string]string // of a build file, made on first use
	assigned  map[string]bool   // likewise, but only their names, and under any condition
}

func isSource(name string) bool {
	return isAnyOf(strings.ToLower(path.Ext(name)),
		".cu .cuh .hip .c .cc .cpp .cxx .c++ .h .hh .hpp .hxx .h++ .inl .inc .ipp .tpp .tcc .icc .txx .ixx .cppm")
}

// Wants reports whether a file matters to a scan, by its slash-separated name within the tree.
func Wants(name string) bool {
	return (isSource(name) || buildLanguageOf(name) != notBuildFile) &&
		!slices.ContainsFunc(strings.Split(path.Dir(name), "/"), isBookkeeping)
}

func isBookkeeping(dir string) bool { return isAnyOf(dir, ".git .pc .hg .svn") }

// Add puts a file in the tree, in place of any of the same name, unless Wants refuses it. Empty data removes the file.
// Of a file over MaxFileSize it is enough to pass one byte more than that. Past MaxTreeSize the error is a finding.
func (t *Tree) Add(name string, data []byte) error {
	if !Wants(name) {
		return nil
	}
	f := &file{name: name, text: strings.ReplaceAll(plaintext.Clean(string(data)), "\r", "\n")}
	f.language = buildLanguageOf(name)
	if f.language == script && !f.drivesGPUBuild() {
		f.text, data = "", nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if reason := whyUnreadable(data); reason != "" {
		t.skipped, f.text = append(t.skipped, finding.Warnf(finding.TagNotScanned, "not scanned: %s", reason).At(name, 0)), ""
	}
	t.size += int64(len(f.text))
	if t.size > MaxTreeSize {
		return finding.Errorf(finding.TagTooLargeToScan, "the sources are larger than %d MiB", MaxTreeSize>>20).
			Remedyf("scan the directories that hold GPU code, one by one")
	}
	if t.files == nil {
		t.files = map[string]*file{}
	}
	t.files[name], t.project = f, nil
	return nil
}

func whyUnreadable(data []byte) string {
	switch {
	case len(data) > MaxFileSize:
		return fmt.Sprintf("it is larger than %d MiB", MaxFileSize>>20)
	case plaintext.HasAnyPrefix(data, "\xff\xfe", "\xfe\xff"):
		return "it is UTF-16, which compilers on Linux do not read"
	}
	return ""
}

// Read loads the files that a scan wants. It follows no links.
func Read(ctx context.Context, fsys fs.FS) (*Tree, error) {
	var wanted []string
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && isBookkeeping(entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && Wants(name):
			wanted = append(wanted, name)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	tree := &Tree{}
	return tree, files.ReadEach(fsys, wanted, MaxFileSize, func(name string, data []byte) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return tree.Add(name, data)
	})
}

// Covers reports whether a toolchain has a toolkit that the scan has rules for.
func Covers(toolchain gpu.Toolchain) bool {
	return !toolchain.CUDA.IsZero() || !toolchain.HIP.IsZero()
}

// Check returns what a toolchain's releases of CUDA and HIP reject, in the order of files and lines.
// Of the toolchain it reads Toolkit, CUDA, HIP and Targets. A release newer than the table of facts is held
// to what older ones dropped; gpu.CheckRelease tells of such a release.
func (t *Tree) Check(ctx context.Context, toolchain gpu.Toolchain) (finding.List, error) {
	if !Covers(toolchain) {
		return nil, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.project == nil {
		t.project = newProject(t.files)
	}
	c := newChecker(ctx, t.project, toolchain)
	findings := slices.Concat(t.skipped, c.checkSources(), c.checkBuildFiles())
	slices.SortStableFunc(findings, func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(findings), ctx.Err()
}

// Targets returns the targets of a toolkit that the build files ask for: those of debian/rules if it names any,
// which then take the place of upstream's. Lines under a test of a version or a target do not count.
func (t *Tree) Targets(toolkit gpu.Toolkit) (names []string, packaged bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return targetsOf(slices.Collect(maps.Values(t.files)), toolkit)
}

func targetsOf(files []*file, toolkit gpu.Toolkit) (names []string, packaged bool) {
	var upstream, rules []string
	for _, f := range files {
		if !slices.Contains([]buildLanguage{keywords, indentation, presets}, f.language) || !f.drivesGPUBuild() {
			continue
		}
		buildLines(f, gpu.Toolchain{}, func(line buildLine) {
			for _, target := range line.targets() {
				switch {
				case gpu.ToolkitOf(target.name) != toolkit:
				case f.name == RulesFile:
					rules = append(rules, target.name)
				case !line.chosen:
					upstream = append(upstream, target.name)
				}
			}
		})
	}
	if len(rules) > 0 {
		return gpu.SortTargets(rules), true
	}
	return gpu.SortTargets(upstream), false
}

// RulesFile is the build file of a Debian package.
const RulesFile = "debian/rules"

// HasKernels reports whether any source, other than tests and examples, is one for a GPU compiler.
func (t *Tree) HasKernels() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.files {
		if f.text != "" && f.hasExtension(".cu", ".hip") && !IsExample(f.name) && !isUnder(f.name, "test tests testsuite") {
			return true
		}
	}
	return false
}

// IsExample reports whether a file lies among examples or documents, which a package seldom compiles.
func IsExample(name string) bool { return isUnder(name, "example examples sample samples doc docs") }

func isUnder(name, directories string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(dir string) bool {
		return isAnyOf(strings.ToLower(dir), directories)
	})
}
