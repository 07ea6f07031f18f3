package trial

import (
	"context"
	_ "embed" // for the script
	"encoding/json"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/source/dsc"
)

//go:embed list-tests.py
var listTestsScript string

// runnerPackages are what autopkgtest needs. They have a system of their own, so that no test can lean on them.
var runnerPackages = []string{"autopkgtest", "autodep8", "dpkg-dev"}

// testSuite is a source package, unpacked, and the tests that it declares.
type testSuite struct {
	source *dsc.Manifest
	runner layers.System
	dir    string // holds the source package, and the tree
	prefix string // of its tests' names
	tests  []declared
}

// declared is a test as autopkgtest reads it.
type declared struct {
	Name         string   `json:"name"`
	Depends      string   `json:"depends"`
	Restrictions []string `json:"restrictions"`
	// Verdict is set where autopkgtest would not run the test, as in "SKIP unknown restriction".
	Verdict string `json:"verdict"`
}

func (d declared) has(restriction string) bool { return slices.Contains(d.Restrictions, restriction) }

// treeInside is where the runner sees the unpacked source.
const treeInside = filesInside + "/tree"

// readSuite unpacks a source package and lists its tests, in a jail, since autodep8 runs the package's settings.
func (r *run) readSuite(ctx context.Context, dscPath string) (*testSuite, error) {
	source, err := dsc.Read(dscPath)
	if err != nil {
		return nil, err
	}
	suite := &testSuite{source: source}
	suite.runner, err = r.toolBed(ctx, "autopkgtest", runnerPackages...)
	if err != nil {
		return nil, err
	}
	paths := lists.Map(source.Names(), source.Beside)
	s, dir, err := r.enterWithFiles(ctx, suite.runner, paths)
	if err != nil {
		return nil, err
	}
	defer s.close()
	suite.dir = dir
	// debian/files tells autopkgtest that the tree needs no building.
	const script = `dpkg-source --no-copy --extract "$1" "$2" && cd "$2" && : >>debian/files &&
		exec python3 -I -c "$3" "$4"`
	command := asUser("sh", "-c", script, "sh", suite.dscInside(), treeInside, listTestsScript, r.built.Architecture)
	output, err := s.execute(max(r.Timeout, DefaultTimeout), io.Discard, command)
	if err == nil {
		output = strings.TrimSpace(output)
		err = json.Unmarshal([]byte(output[strings.LastIndexByte(output, '\n')+1:]), &suite.tests)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the tests of %s: %w\n%s", source.Source, err, lastLines(output))
	}
	suite.mergeNamesakes()
	return suite, nil
}

func (s *testSuite) dscInside() string { return path.Join(filesInside, filepath.Base(s.source.Path)) }

// mergeNamesakes makes one test of those that share a name, as autopkgtest can only be asked to run them together.
func (s *testSuite) mergeNamesakes() {
	var merged []declared
	for _, test := range s.tests {
		at := slices.IndexFunc(merged, func(d declared) bool { return d.Name == test.Name })
		switch {
		case at < 0:
			merged = append(merged, test)
		case merged[at].Verdict != "":
			merged[at] = test
		case test.Verdict == "":
			merged[at].Depends = strings.Trim(merged[at].Depends+", "+test.Depends, ", ")
			merged[at].Restrictions = append(merged[at].Restrictions, test.Restrictions...)
		}
	}
	s.tests = merged
}

// depends is all that must be installed for a test.
func (s *testSuite) depends(test declared, arch string) (relation.List, error) {
	texts := []string{test.Depends}
	if test.has("build-needed") {
		texts = append(texts, "build-essential, fakeroot",
			s.source.Get("Build-Depends"), s.source.Get("Build-Depends-Arch"), s.source.Get("Build-Depends-Indep"))
	}
	var all relation.List
	for _, text := range texts {
		list, err := relation.Parse(text)
		if err != nil {
			return nil, finding.Errorf("bad-test-depends", "the dependencies of the test %s: %v", test.Name, err)
		}
		all = append(all, list.Reduce(arch, nil)...)
	}
	return all, nil
}
