package rebase

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

// published gives a tree its orig tarball, and a directory of its own to lie in.
func published(t *testing.T, tree treetest.Files) string {
	dir := filepath.Join(t.TempDir(), "demo")
	treetest.Write(t, dir, tree)
	command(t, dir+"/..", "tar", "czf", "demo_1.0.orig.tar.gz", "--exclude=debian", "--exclude=.git", "demo")
	return dir
}

func command(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func TestFilesThatAreNotUpstreamsStayInTheTree(t *testing.T) {
	rescued := treetest.Rescued(t)
	dir, o := published(t, oldTree()), newRelease(t)
	own := treetest.Files{"notes": "1\n", "src/mine.c": "2\n", "gone/mine": "3\n", "lab/.git/refs": treetest.EmptyDir}
	treetest.Write(t, dir, own)
	treetest.Write(t, dir, treetest.Files{"added": "in the way\n", "gone/file": "edited\n"})
	before := treetest.Read(t, dir)
	for _, last := range []step{Abort, Skip} {
		for _, do := range []step{Start, last} {
			run(t, do, dir, o)
			now := treetest.Read(t, dir)
			maps.DeleteFunc(now, func(name, _ string) bool { return own[name] == "" })
			treetest.Equal(t, now, own)
		}
		if len(rescued()) == 0 {
			treetest.Equal(t, treetest.Read(t, dir), before)
		}
	}
	kept := rescued()
	maps.DeleteFunc(kept, func(name, _ string) bool { return source.InDebian(name) })
	treetest.Equal(t, kept, treetest.Files{"added": "in the way\n", "gone/file": "edited\n"})
}

func TestAnAbortRescuesOnlyWhatAPersonChanged(t *testing.T) {
	for dir, o := range map[string]Options{published(t, oldTree()): newRelease(t), imported(t): {}} {
		rescued := treetest.Rescued(t)
		run(t, Start, dir, o)
		treetest.Write(t, dir, treetest.Files{"src/clash": "mine\n"})
		run(t, Abort, dir, o)
		treetest.Equal(t, rescued(), treetest.Files{"src/clash": "mine\n"})
	}
}

func TestAnEditThatNoPatchRecordsIsNamed(t *testing.T) {
	for dir, o := range map[string]Options{published(t, oldTree()): newRelease(t), imported(t): {}} {
		treetest.Rescued(t)
		run(t, Start, dir, o)
		treetest.Write(t, dir, treetest.Files{"src/clash": "both\n", "src/taken": "stray\n", "near": lines("a b C d")})
		found := run(t, Continue, dir, o).Findings
		if len(found) == 0 || found[0].Message != "sub/clash does not record your changes to src/taken" {
			t.Errorf("got %v", found)
		}
	}
}

func TestWhatAStopStoresCanBeMadeAgain(t *testing.T) {
	o := newRelease(t)
	whole := published(t, oldTree())
	run(t, startAndSkip, whole, o)
	for _, name := range []string{replayedFile, studyFile, inventoryFile, publishedFile} {
		dir := published(t, oldTree())
		run(t, Start, dir, o)
		treetest.Must(t, os.Truncate(dir+"/"+name, 9))
		run(t, Skip, dir, o)
		treetest.Equal(t, treetest.Read(t, dir), treetest.Read(t, whole))
	}
}

func TestLargeFilesStopNeitherARebaseNorItsAbort(t *testing.T) {
	treetest.Rescued(t)
	dir, o := published(t, oldTree()), newRelease(t)
	grow := func(name string) {
		treetest.Write(t, dir, treetest.Files{name: ""})
		treetest.Must(t, os.Truncate(dir+"/"+name, limits.File+1))
	}
	grow("debian/tmp/lib.so")
	run(t, Start, dir, o)
	grow("src/made")
	report := run(t, Abort, dir, o)
	if !files.Exists(dir+"/debian/tmp/lib.so") || files.Exists(dir+"/src/made") || len(report.Findings) != 1 {
		t.Errorf("got %v", report)
	}
}

func TestAMissingComponentIsRefused(t *testing.T) {
	dir, o := published(t, oldTree()), newRelease(t)
	command(t, dir, "tar", "czf", "../demo_1.0.orig-gone.tar.gz", "gone")
	for _, do := range []step{DryRun, Start} {
		if _, err := do(t.Context(), dir, o); !hasTag(err, "component-missing") {
			t.Errorf("got %v", err)
		}
	}
	treetest.Equal(t, treetest.Read(t, dir), oldTree())
	treetest.Must(t, os.RemoveAll(dir+"/gone"))
	run(t, Start, dir, o)
}

func TestACommentLeavesTheSeriesWithItsPatch(t *testing.T) {
	for _, c := range []struct {
		before, after string
		warns         bool
	}{
		{"# Drop me\n# soon\ntaken\n\nnear\n", "\nnear\n", false},
		{"near\r\n# Drop me\r\ntaken\r\n", "near\r\n", false},
		{"# Both\ntaken\nsub/clash\n# Other\nnear\n", "# Other\nnear\n", false},
		{"# One or both\ntaken\nnear\n", "# One or both\nnear\n", true},
		{"near\n#sub/clash\ntaken\n", "near\n#sub/clash\n", false},
	} {
		tree := oldTree()
		tree["debian/patches/series"] = c.before
		dir, o := treetest.New(t, tree), newRelease(t)
		report := run(t, Start, dir, o)
		if report.Waiting != "" {
			report = run(t, Skip, dir, o)
		}
		warns := slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Tag == "series-comment" })
		if got := treetest.Read(t, dir)["debian/patches/series"]; got != c.after || warns != c.warns {
			t.Errorf("%q became %q, with %v", c.before, got, report.Findings)
		}
	}
}

// maintainer does things to a tree at random. Each text that they write is unique, and they never delete one.
type maintainer struct {
	*testing.T
	*rand.Rand
	dir     string
	options Options
	written []string
	did     []string
}

func (m *maintainer) choose(among ...string) string { return among[m.IntN(len(among))] }

// write adds a line to a file. Its time is in the past, as after mv or cp -p.
func (m *maintainer) write(name string) {
	text := fmt.Sprintf("# written-%d-", len(m.written))
	old, _ := os.ReadFile(m.dir + "/" + name)
	_ = os.MkdirAll(filepath.Dir(m.dir+"/"+name), 0o777)
	if os.WriteFile(m.dir+"/"+name, slices.Concat([]byte(text+"\n"), old), 0o755) == nil {
		m.written = append(m.written, text)
		treetest.Must(m, os.Chtimes(m.dir+"/"+name, time.Unix(1e9, 0), time.Unix(1e9, 0)))
	}
}

func (m *maintainer) withStack(change func(s *quilt.Stack) error) {
	s, err := source.OpenStack(m.Context(), m.dir, quilt.Options{})
	treetest.Must(m, err)
	defer s.Close()
	if change(s) == nil {
		treetest.Must(m, s.Commit())
	}
}

// act does one thing, which may be refused.
func (m *maintainer) act() {
	file := m.choose("src/clash", "src/clash", "src/taken", "near", "added", "gone/file", "notes", "lab/deep/x",
		"src/new", "debian/rules", "debian/extra", "debian/patches/sub/clash", "debian/patches/near",
		"debian/patches/series", oldDir+"/run")
	what := m.choose("edit", "edit", "edit", "move", "resolve", "add", "refresh", "push", "push -f", "pop", "pop -f",
		"start", "start", "continue", "continue", "skip", "abort")
	m.did = append(m.did, what+" "+file)
	if strings.HasPrefix(file, oldDir) && !files.Exists(m.dir+"/"+file) {
		return
	}
	switch what {
	case "edit":
		m.write(file)
	case "move":
		_ = os.Rename(m.dir+"/"+m.choose("notes", "lab", "src/new", "near"), fmt.Sprint(m.dir, "/src/moved", len(m.did)))
	case "resolve":
		command(m.T, m.dir, "sed", "-i", "/^[<|=>]\\{7\\}/d", "src/clash")
	case "add":
		m.withStack(func(s *quilt.Stack) error { return s.Add(s.Top(), file) })
	case "refresh":
		m.withStack(func(s *quilt.Stack) error {
			_, err := s.Refresh(s.Top(), quilt.RefreshOptions{Format: quilt.DebianFormat()})
			return err
		})
	case "push", "push -f":
		m.withStack(func(s *quilt.Stack) error {
			_, err := s.Push(quilt.PushOptions{Fuzz: quilt.DefaultFuzz, Force: what != "push"})
			return err
		})
	case "pop", "pop -f":
		m.withStack(func(s *quilt.Stack) error {
			_, err := s.Pop(quilt.PopOptions{Force: what != "pop"})
			return err
		})
	default:
		do := map[string]step{"start": Start, "continue": Continue, "skip": Skip, "abort": Abort}[what]
		if _, err := do(m.Context(), m.dir, m.options); err != nil && finding.From(err) == nil {
			m.Fatalf("%v\nafter %q", err, m.did)
		}
	}
}

// build runs dpkg-buildpackage, which may fail. Over a stack that is half applied, dpkg itself pops every patch
// without looking for edits, so the stack is popped first.
func (m *maintainer) build() {
	m.withStack(func(s *quilt.Stack) (err error) {
		for err == nil && s.Top() != "" && s.Next() != "" {
			_, err = s.Pop(quilt.PopOptions{Force: true})
		}
		return err
	})
	cmd := exec.Command("dpkg-buildpackage", "-b", "-d", "-us", "-uc")
	cmd.Dir = m.dir
	if out, err := cmd.CombinedOutput(); !bytes.Contains(out, []byte("dpkg-source --before-build")) {
		m.Fatalf("%v\n%s", err, out)
	}
}

func TestEveryByteThatAPersonWroteIsInTheTreeOrRescued(t *testing.T) {
	const seeds, steps, buildEvery = 20, 30, 4
	for seed := range uint64(seeds) {
		state := t.TempDir()
		t.Setenv("XDG_STATE_HOME", state)
		tree := oldTree()
		tree["debian/rules"] = treetest.Executable + "true\n"
		tree["debian/control"] = "Source: demo\nMaintainer: Test Maintainer <test@example.org>\n" +
			"Rules-Requires-Root: no\n\nPackage: demo\nArchitecture: all\nDescription: demo\n"
		m := &maintainer{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), dir: published(t, tree), options: newRelease(t)}
		if seed%3 == 0 {
			treetest.Must(t, os.Remove(m.dir+"/../demo_1.0.orig.tar.gz"))
		}
		for range steps {
			m.act()
		}
		if seed%buildEvery == 1 {
			m.build()
		}
		all := fmt.Sprint(treetest.Read(t, m.dir), treetest.Read(t, state))
		for _, text := range m.written {
			if !strings.Contains(all, text) {
				t.Fatalf("seed %d: %q is lost after %q", seed, text, m.did)
			}
		}
	}
}
