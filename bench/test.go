package main

import (
	"os"
	"path/filepath"
	"slices"
)

// benchTest times the tests of a package, lintian aside. Both peers need root here, as piuparts always does.
func benchTest(s *session) {
	const name, suite = "hcxkeys", "bookworm"
	env := []string{"XDG_CACHE_HOME=" + filepath.Join(s.dir, "cache"), "DSC=" + s.source(name+"/trixie")}
	// Each build has a version of its own. It uses the default cache, and leaves nothing in the one that is timed.
	const rebuild = `rm -rf out; env -u XDG_CACHE_HOME "$GPUDEB" build "$DSC" --suite ` + suite +
		` -o out --counter $((RANDOM + 1)) >/dev/null`
	test := []string{s.gpudeb, "test", "out", "--skip", "lintian"}
	s.shell(s.dir, `"$GPUDEB" cache prune --all; `+rebuild, env...)
	first := s.time(job{runs: 1, env: env, prepare: "sync", command: test})
	again := s.time(job{env: env, prepare: rebuild, command: test})

	target := s.target(suite)
	settings := filepath.Join(s.dir, "apt.conf")
	check(os.WriteFile(settings, []byte(target.AcquireConfig()), 0o644))
	base := s.time(job{runs: 1, prepare: "rm -f chroot.tar; sync", command: []string{
		"mmdebstrap", "--variant=apt", "--aptopt=" + settings, "--dpkgopt=force-unsafe-io", "--skip=cleanup/apt/lists",
		suite, "chroot.tar", target.Repositories[0].URI,
	}})
	const forPiuparts = "gzip -1 <chroot.tar >chroot.tar.gz; sync"
	peers := s.time(job{runs: 1, prepare: forPiuparts, command: slices.Concat([]string{"unshare", "--mount"}, script(`
		echo root:1000000000:65536 >subid; mount --bind subid /etc/subuid; mount --bind subid /etc/subgid
		debs=$(ls out/*/*/*.deb | grep -v -- -dbgsym_)
		autopkgtest out/*/*/*.dsc $debs -- unshare --tarball "$PWD/chroot.tar" >autopkgtest.log
		piuparts --basetgz chroot.tar.gz -d `+suite+` --keep-sources-list --no-eatmydata $debs >piuparts.log`))})
	s.compare(name+", testing a rebuild", again, "autopkgtest and piuparts", peers)
	peers.wall += base.wall
	s.compare(name+", first test from nothing", first, "mmdebstrap, autopkgtest and piuparts", peers)
	s.shell(s.dir, `"$GPUDEB" cache prune --all; rm -rf cache out chroot.tar*`, env...)
}
