package backend

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
)

func TestEachBackendPassesTheSettingsOnAndCollectsTheResults(t *testing.T) {
	for _, backend := range []Backend{Layered, Host, Sbuild} {
		t.Run(backend.String(), func(t *testing.T) {
			f := newFixture(t)
			f.needs(backend)
			depends := ""
			if backend != Host { // a test must not install anything on this machine
				depends = "extra"
				f.deb("extra", "1", "", nil)
			}
			t.Setenv("DEB_TOKEN", "hush-hush") // sbuild would pass on a name like this
			r := f.request(depends, `env; echo "[$DEB_BUILD_PROFILES] [$DEB_BUILD_OPTIONS]"`)
			r.Since, r.Profiles, r.Options, r.Parallel = "1:1", []string{"nocheck", "pkg.probe.x"}, []string{"nostrip terse"}, 7
			result, err := f.try(backend, r)
			f.must(err)
			f.contains(f.log.String(), "[nocheck pkg.probe.x]", "nostrip", "terse", "parallel=7")
			if strings.Contains(f.log.String(), "hush-hush") {
				t.Errorf("the build or its log saw the caller's environment:\n%s", &f.log)
			}
			changes := f.run(r.Out, "cat", result.Changes)
			f.contains(changes, "\nDistribution: "+r.Target.Suite.Codename+"\n", "Change 1:3", "Change 1:2")
			stem := "probe_3_" + r.Target.Arch
			if got := strings.Fields(f.run(r.Out, "ls", "-A")); strings.Contains(changes, "Change 1:1") ||
				!slices.Equal(got, []string{stem + ".buildinfo", stem + ".changes", stem + ".deb"}) || len(result.Files) != 3 {
				t.Errorf("results: %v, %v\n%s", got, result.Files, changes)
			}
			f.fails(backend, f.request("", "exit 3"), finding.TagBuildFailed, "failed")
		})
	}
}

func TestTheHostBackendRefusesAnotherSuite(t *testing.T) {
	f := newFixture(t)
	r := f.request("", "")
	r.Target.Suite.Codename, r.Target.Suite.Released = "other", true
	_, err := f.try(Host, r)
	f.contains(err.Error(), "not other", "container")
}

func TestLayersAreSharedAndRenewed(t *testing.T) {
	f := newFixture(t)
	f.deb("compiler", "1", "Depends: backend-a | backend-b\n", nil)
	for _, name := range []string{"backend-a", "backend-b", "first", "second"} {
		f.deb(name, "1", "", nil)
	}
	build := func(depends, script string) Result {
		r := f.request(depends, script)
		r.Toolkit = relation.Names("compiler")
		return f.build(r)
	}
	f.layersAbove(build("compiler, first", ""), "toolkit new backend-a=1 compiler=1", "dependencies new first=1")
	f.layersAbove(build("compiler, first", ""), "toolkit reused backend-a=1 compiler=1", "dependencies reused first=1")
	if strings.Contains(f.log.String(), "Unpacking") {
		t.Errorf("a rebuild installed something:\n%s", &f.log)
	}
	f.layersAbove(build("compiler, second", "test ! -e /usr/share/first"), "toolkit reused backend-a=1 compiler=1", "dependencies new second=1")
	f.layersAbove(build("backend-b, compiler", "test ! -e /usr/share/backend-a"), "dependencies new backend-b=1 compiler=1")
	f.deb("compiler", "2", "", nil)
	f.layersAbove(build("compiler, first", "grep 2 /usr/share/compiler"), "toolkit new compiler=2", "dependencies new first=1")
	f.deb("first", "1", "", map[string]string{"usr/share/rebuilt": ""})
	f.layersAbove(build("compiler, first", "test -e /usr/share/rebuilt"), "toolkit reused compiler=2", "dependencies new first=1")
}

func TestAToolkitsScriptsSeeTheLaterPackagesAsUnderApt(t *testing.T) {
	f := newFixture(t)
	f.deb("libgpu++1.0", "1", "", map[string]string{"DEBIAN/postinst": "#!/bin/sh\n[ ! -e /usr/share/graphics ] || touch /linked\n"})
	f.deb("prepared", "1", "", nil)
	f.deb("graphics", "1", "Pre-Depends: prepared\nDepends: libgpu++1.0\n", map[string]string{"DEBIAN/postinst": "#!/bin/sh\ntest -e /linked\n"})
	r := f.request("libgpu++1.0, prepared, graphics", `test -z "$(dpkg --audit)"`)
	r.Toolkit = r.Depends[:2]
	f.layersAbove(f.build(r), "toolkit new libgpu++1.0=1 prepared=1", "dependencies new graphics=1")
}

func TestAScriptThatNeedsAToolkitsLateTriggerGetsASecondTry(t *testing.T) {
	f := newFixture(t)
	f.deb("linker", "1", "", map[string]string{
		"DEBIAN/triggers": "interest-noawait relink\n", "DEBIAN/postinst": "#!/bin/sh\n[ $1 != triggered ] || touch /linked\n",
	})
	f.deb("hasty", "1", "Depends: linker\n", map[string]string{"DEBIAN/postinst": "#!/bin/sh\ndpkg-trigger relink\ntest -e /linked\n"})
	r := f.request("linker, hasty", "")
	r.Toolkit = r.Depends[:1]
	f.layersAbove(f.build(r), "toolkit new linker=1", "dependencies new hasty=1")
}

func TestPackagesThatCannotBeLayeredAreInstalledAtOnce(t *testing.T) {
	f := newFixture(t)
	f.deb("once", "1", "", map[string]string{"DEBIAN/postinst": "#!/bin/sh\nmkdir /once\n"})
	f.deb("after", "1", "", nil)
	r := f.request("once, after", "")
	r.Toolkit = r.Depends[:1]
	f.layersAbove(f.build(r), "dependencies new after=1 once=1")
	f.layersAbove(f.build(r), "dependencies reused after=1 once=1")
	if strings.Contains(f.log.String(), "making") {
		t.Errorf("the layers were tried again:\n%s", &f.log)
	}
}

func TestToolkitsThatDifferALittleShareTheirBulk(t *testing.T) {
	f := newFixture(t)
	f.deb("bulk", "1", "Installed-Size: 1100000\n", nil)
	f.deb("driver", "1", "Depends: bulk\n", nil)
	f.deb("library", "1", "", nil)
	r := f.request("driver, library", "")
	r.Toolkit = r.Depends
	f.layersAbove(f.build(r), "toolkit new bulk=1", "toolkit new driver=1 library=1")
	r = f.request("driver", "")
	r.Toolkit = r.Depends
	f.layersAbove(f.build(r), "toolkit reused bulk=1", "toolkit new driver=1")
}

func TestInstallationFollowsAptAndLayersKeepDeletions(t *testing.T) {
	f := newFixture(t)
	f.deb("early", "1", "", map[string]string{"DEBIAN/postinst": "#!/bin/sh\nrm -r /usr/share/doc/bash\ntouch /configured\n"})
	f.deb("late", "1", "Pre-Depends: early\n", map[string]string{"DEBIAN/preinst": "#!/bin/sh\ntest -e /configured\n"})
	r := f.request("late", "test ! -e /usr/share/doc/bash; test ! -e /usr/bin/fakeroot-sysv; test -z \"$(dpkg --audit)\"")
	r.Conflicts = relation.Names("fakeroot")
	r, err := solved(t.Context(), r)
	f.must(err)
	f.build(r)
}

func TestConcurrentBuildsMakeALayerOnce(t *testing.T) {
	f := newFixture(t)
	f.deb("wanted", "1", "", nil)
	var builds sync.WaitGroup
	reused := make([]bool, 3)
	for i := range reused {
		r := f.request("wanted", "test -e /usr/share/wanted")
		builds.Go(func() {
			result, err := Build(t.Context(), Layered, r)
			if err != nil {
				t.Error(err)
				return
			}
			reused[i] = result.Layers[1].Reused
		})
	}
	builds.Wait()
	if made := slices.DeleteFunc(reused, func(r bool) bool { return r }); len(made) != 1 {
		t.Errorf("the layer was made %d times", len(made))
	}
}

func TestCachedLayersNeedNoDownloads(t *testing.T) {
	f := newFixture(t)
	r := f.request("m4", "m4 --version")
	f.build(r)
	f.must(os.RemoveAll(filepath.Join(testCache.Dir, "debs")))
	client, err := archive.New(t.Context(), archive.Options{CacheDir: testCache.Dir, Offline: true})
	f.must(err)
	r.Target, err = client.Target(r.Target.Suite)
	f.must(err)
	f.build(r)
}

func TestAFailedInstallationIsExplainedAndNotCached(t *testing.T) {
	f := newFixture(t)
	f.deb("faulty", "1", "", map[string]string{"DEBIAN/postinst": "#!/bin/sh\necho no such luck\nexit 1\n"})
	r := f.request("faulty", "")
	f.fails(Layered, r, finding.TagInstallFailed, "no such luck")
	f.fails(Layered, r, finding.TagInstallFailed, "package faulty")
}

func TestAnInstallationThatCannotFitIsRefused(t *testing.T) {
	f := newFixture(t)
	f.deb("vast", "1", "Installed-Size: 1000000000000\n", nil)
	_, err := f.try(Layered, f.request("vast", ""))
	if err == nil {
		t.Fatal("no error")
	}
	f.contains(err.Error(), "needs 1.0 PB", "cache prune")
}

func TestALicenceNeedsExplicitAcceptance(t *testing.T) {
	f := newFixture(t)
	f.deb("encumbered", "1", "Depends: debconf\n", map[string]string{
		"DEBIAN/templates": "Template: encumbered/question\nType: select\nChoices: I do not agree, I Agree\nDefault: I do not agree\nDescription: Do you agree to the License?\n",
		"DEBIAN/postinst":  "#!/bin/sh -e\n. /usr/share/debconf/confmodule\ndb_get encumbered/question\necho $RET >/answer\ndb_set encumbered/question asked\n",
	})
	f.deb("above", "1", "", nil)
	r := f.request("encumbered, above", "grep -x 'I Agree' /answer")
	r.Toolkit = r.Depends[:1]
	f.fails(Layered, r, "licence-not-accepted", "--accept-licence encumbered")
	accepting := r
	accepting.AcceptLicences = []string{"encumbered"}
	f.build(accepting)
	f.fails(Layered, r, "licence-not-accepted", "--accept-licence encumbered")
}

func TestTheAutomaticTrimTakesDownloadsBeforeLayers(t *testing.T) {
	f := newFixture(t)
	f.deb("kept", "1", "", nil)
	f.deb("added", "1", "", nil)
	kept := f.request("kept", "")
	f.build(kept)
	download := filepath.Join(testCache.Dir, "debs", "large.deb")
	f.must(os.WriteFile(download, make([]byte, 8<<20), 0o644))
	entries, err := cache.Open(testCache.Dir).List()
	f.must(err)
	r := f.request("added", "")
	r.Cache.Limit = cache.TotalSize(entries) - 1<<20
	f.build(r)
	f.layersAbove(f.build(kept), "dependencies reused kept=1")
	if after, _ := filepath.Glob(filepath.Join(testCache.Dir, "debs", "*")); len(after) == 0 ||
		cache.DiskUsage(filepath.Dir(download)) > cache.TotalSize(slices.DeleteFunc(entries, isNoDownload))-1<<20 {
		t.Errorf("the downloads were not trimmed to fit: %d are left", len(after))
	}
}

func isNoDownload(e cache.Entry) bool { return e.Kind != cache.Download }

func TestPruningSparesWhatABuildUses(t *testing.T) {
	f := newFixture(t)
	f.deb("busy", "1", "", nil)
	f.deb("idle", "1", "", map[string]string{"DEBIAN/postinst": "#!/bin/sh\ninstall -d -m 700 -o nobody /private\ntouch /private/file\n"})
	idle := f.build(f.request("idle", "")).Layers[1].Key
	r := f.request("busy", "echo now waiting; sleep 1000")
	child := f.startChild(r, "now waiting")
	defer func() { _, _ = child.Process.Kill(), child.Wait() }()
	store := cache.Open(testCache.Dir)
	store.RemoveAll = jail.RemoveAll
	removed, err := store.Prune(t.Context(), cache.PruneOptions{All: true})
	f.must(err)
	left, err := os.ReadDir(filepath.Join(testCache.Dir, "layers"))
	if err != nil || len(left) != 2 || !slices.ContainsFunc(removed, func(e cache.Entry) bool { return e.Name == idle }) {
		t.Errorf("left %v (%v) after removing %v", left, err, removed)
	}
}
