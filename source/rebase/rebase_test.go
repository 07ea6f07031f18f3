package rebase

import (
	"context"
	"errors"
	"maps"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/treetest"
	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

func TestMain(m *testing.M) { treetest.Main(m) }

func lines(words string) string { return strings.ReplaceAll(words, " ", "\n") + "\n" }

func patchText(header, file, before, after string) string {
	return header + "--- a/" + file + "\n+++ b/" + file + "\n" + string(patches.Diff([]byte(lines(before)), []byte(lines(after)), patches.DiffOptions{Context: 3}))
}

const sampleChangelog = "demo (2:1.0-3) unstable; urgency=medium\n\n  * Old.\n\n -- Test Maintainer <test@example.org>  Mon, 01 Jan 2024 00:00:00 +0000\n"

// oldTree has a patch that upstream takes, one that conflicts, and one that merges.
func oldTree() treetest.Files {
	return treetest.Files{
		"src/taken": lines("a b c"), "src/clash": lines("a b c"), "near": lines("a b c d"),
		"gone/file": "x\n", "run": treetest.Executable + "x\n", "link": treetest.Link + "near", ".git/HEAD": "ref\n",
		"debian/changelog": sampleChangelog, "debian/source/format": "3.0 (quilt)\n", "debian/rules": treetest.Executable + "x\n",
		"debian/patches/series":    "# ours\ntaken\nsub/clash\nnear\n",
		"debian/patches/taken":     patchText("", "src/taken", "a b c", "a B c"),
		"debian/patches/sub/clash": patchText("", "src/clash", "a b c", "a ours c"),
		"debian/patches/near":      patchText("Description: Near\n", "near", "a b c d", "a B c d"),
	}
}

func newRelease(t *testing.T) Options {
	files := treetest.Files{"src/taken": lines("z a B c"), "src/clash": lines("a theirs c"), "near": lines("a b C d"), "added": "y\n", "debian/upstreams": "no\n"}
	return Options{Upstream: treetest.New(t, files), Version: "1.1", Now: time.Unix(2e9, 0).UTC()}
}

func pushed(t *testing.T, files treetest.Files) string {
	dir := treetest.New(t, files)
	s, err := source.OpenStack(t.Context(), dir, quilt.Options{})
	treetest.Must(t, err)
	defer s.Close()
	_, err = source.PushAll(s)
	treetest.Must(t, errors.Join(err, s.Commit()))
	return dir
}

type step func(context.Context, string, Options) (*Report, error)

func run(t *testing.T, do step, dir string, o Options) *Report {
	t.Helper()
	report, err := do(t.Context(), dir, o)
	treetest.Must(t, err)
	return report
}

func hasTag(err error, tag string) bool {
	list := finding.From(err)
	return len(list) > 0 && list[len(list)-1].Tag == tag
}

// killAt lets no change to the disk succeed from the nth on, not even one that would undo another.
func killAt(n int64, o Options) Options {
	var count atomic.Int64
	o.Fault = func() error {
		if count.Add(1) >= n {
			return errors.New("killed")
		}
		return nil
	}
	return o
}

// startAndSkip goes through a whole rebase of oldTree.
func startAndSkip(ctx context.Context, dir string, o Options) (*Report, error) {
	if _, err := Start(ctx, dir, o); err != nil {
		return nil, err
	}
	return Skip(ctx, dir, o)
}

func TestKilledAtAnyStepItCanBeContinuedOrAborted(t *testing.T) {
	o := newRelease(t)
	start := treetest.Read(t, pushed(t, oldTree()))
	start["src/mine"] = "not upstream's\n"
	orig := published(t, oldTree()) + "/../demo_1.0.orig.tar.gz"
	fresh := func() string {
		dir := t.TempDir() + "/demo"
		treetest.Write(t, dir, start)
		treetest.Must(t, os.Link(orig, dir+"/../demo_1.0.orig.tar.gz"))
		return dir
	}
	whole := fresh()
	run(t, startAndSkip, whole, o)
	end := treetest.Read(t, whole)
	for n := int64(1); !t.Failed(); n++ {
		dir := fresh()
		if _, err := startAndSkip(t.Context(), dir, killAt(n, o)); err == nil {
			break
		}
		if _, err := Abort(t.Context(), dir, o); err != nil && !hasTag(err, "no-rebase") {
			t.Fatalf("step %d: %v", n, err)
		}
		treetest.Equal(t, treetest.Read(t, dir), start)

		if _, err := startAndSkip(t.Context(), dir, killAt(n, o)); err == nil {
			t.Fatalf("step %d was not reached again", n)
		}
		report, err := Continue(t.Context(), dir, o)
		switch {
		case hasTag(err, "no-rebase"):
			run(t, startAndSkip, dir, o)
		case hasTag(err, "conflict-markers") || err == nil && report.Waiting != "":
			run(t, Skip, dir, o)
		default:
			t.Fatalf("step %d: %v, %v", n, report, err)
		}
		treetest.Equal(t, treetest.Read(t, dir), end)
	}
}

func TestAKilledAbortCanBeRepeated(t *testing.T) {
	o := newRelease(t)
	dir := pushed(t, oldTree())
	start := treetest.Read(t, dir)
	run(t, Start, dir, o)
	for n := int64(1); ; n++ {
		if _, err := Abort(t.Context(), dir, killAt(n, o)); err == nil {
			break
		}
	}
	if _, err := Abort(t.Context(), dir, o); !hasTag(err, "no-rebase") {
		t.Errorf("got %v", err)
	}
	treetest.Equal(t, treetest.Read(t, dir), start)
}

func TestEachStateOfTheTreeGivesTheSamePackaging(t *testing.T) {
	o := newRelease(t)
	unapplied, applied, unrecorded := treetest.New(t, oldTree()), pushed(t, oldTree()), pushed(t, oldTree())
	treetest.Must(t, os.RemoveAll(unrecorded+"/.pc"))
	for dir, near := range map[string]string{unapplied: "a b C d", applied: "a B C d", unrecorded: "a B C d"} {
		before := treetest.Read(t, dir, ".git")
		report := run(t, startAndSkip, dir, o)
		want := oldTree()
		maps.DeleteFunc(want, func(name, _ string) bool { return !strings.HasPrefix(name, "debian/") && name != ".git/HEAD" })
		delete(want, "debian/patches/taken")
		delete(want, "debian/patches/sub/clash")
		maps.Copy(want, treetest.Files{
			"src/taken": lines("z a B c"), "src/clash": lines("a theirs c"), "near": lines(near), "added": "y\n",
			"debian/patches/series": "# ours\nnear\n", "debian/patches/near": patchText("Description: Near\n", "near", "a b C d", "a B C d"),
			"debian/changelog": "demo (2:1.1-1) UNRELEASED; urgency=medium\n\n  * New upstream release.\n  * Remove taken, applied upstream.\n" +
				"  * Remove sub/clash.\n  * Refresh patches.\n\n -- Test Maintainer <test@example.org>  Wed, 18 May 2033 03:33:20 +0000\n\n" + sampleChangelog,
		})
		treetest.Equal(t, treetest.Read(t, dir, ".pc"), want)
		treetest.Equal(t, treetest.Read(t, report.OldTree), before)
	}
}

func TestAPatchOfDebianFilesIsNotAppliedTwice(t *testing.T) {
	files := oldTree()
	maps.Copy(files, treetest.Files{"debian/list": lines("a"), "debian/patches/series": "p\n", "debian/patches/p": patchText("", "debian/list", "a", "a b")})
	dir, o := pushed(t, files), newRelease(t)
	for _, do := range []step{DryRun, Start} {
		if report := run(t, do, dir, o); report.Patches[0].Verdict != Unchanged || treetest.Read(t, dir)["debian/list"] != lines("a b") {
			t.Errorf("got %v", report)
		}
	}
}

func TestALostStateFileDoesNotCostTheOldTree(t *testing.T) {
	dir, o := pushed(t, oldTree()), newRelease(t)
	run(t, Start, dir, o)
	treetest.Must(t, os.Remove(dir+"/"+stateFile))
	before := treetest.Read(t, dir)
	for _, do := range []step{Start, Continue, Abort} {
		if _, err := do(t.Context(), dir, o); finding.From(err) == nil {
			t.Errorf("got %v", err)
		}
	}
	treetest.Equal(t, treetest.Read(t, dir), before)
}

func TestVersionsAreReadFromNames(t *testing.T) {
	for name, want := range map[string]string{
		"../demo_1.2+dfsg.orig.tar.xz": "1.2+dfsg", "demo-1.2.tar.gz": "1.2", "v1.2.3.tgz": "1.2.3", "demo-1.2/": "1.2", "Demo-2.0-rc1.tar.bz2": "2.0~rc1",
		"x264-2-1.5.tar.gz": "1.5", "boost_1_83_0.tar.bz2": "1.83.0", "openssh-9.9p1.tar.gz": "9.9p1", "demo-1.2-src.tar.zst": "1.2", "new": "", "sqlite3.tar": "",
	} {
		if got := versionInName(name, "x264-2"); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestReleasesAreFoundAmongTags(t *testing.T) {
	tags := strings.Fields("curl-8_14_1 tiny-curl-8_14_1 v1.2 v11.2 v0.1.3 v1.2.1 debian/1.4 V_9_9_P1 v2025.1.rc1 x264-1.5 upstream/1.6")
	for release, want := range map[string]string{
		"8.14.1": "curl-8_14_1", "1.2+dfsg": "v1.2", "1.3": "", "14.1": "", "1.4": "", "9.9p1": "V_9_9_P1", "2025.1~rc1": "v2025.1.rc1", "2025.1": "", "1.5": "x264-1.5", "1.6": "upstream/1.6",
	} {
		if got := findTag(tags, release); got != want {
			t.Errorf("%s: got %q, want %q", release, got, want)
		}
	}
}

func TestAFixIsUpstreamIfItsSumWithALaterFixIs(t *testing.T) {
	for release, want := range map[string][]Verdict{"a better c": {Upstream, Upstream}, "a other c": {Conflict, Conflict}} {
		tree, o := oldTree(), newRelease(t)
		tree["debian/patches/series"] = "sub/clash\namend\n"
		tree["debian/patches/amend"] = patchText("", "src/clash", "a ours c", "a better c")
		treetest.Write(t, o.Upstream, treetest.Files{"src/clash": lines(release)})
		got := run(t, DryRun, treetest.New(t, tree), o).Patches
		if got[0].Verdict != want[0] || got[1].Verdict != want[1] {
			t.Errorf("%s: got %v", release, got)
		}
	}
}
