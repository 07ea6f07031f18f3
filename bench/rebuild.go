package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/internal/testregistry"
)

func newBuildBench(s *session) buildBench {
	parallel := fmt.Sprint("DEB_BUILD_OPTIONS=parallel=", runtime.GOMAXPROCS(0))
	return buildBench{s, append([]string{"XDG_CACHE_HOME=" + filepath.Join(s.dir, "cache"), parallel}, identity...)}
}

// benchRebuild times the edit loop of packages that compile for minutes. It goes on with the cache of a stopped run.
func benchRebuild(s *session) {
	b := newBuildBench(s)
	b.mmdebstrap()
	b.editLoop("gloo-cuda", "gloo/allreduce.cc")
	if s.heavy {
		b.editLoop("astra-toolbox", "src/Utilities.cpp")
		b.editLoop("python-pycudwt", "pdwt/src/filters.cpp")
	}
	b.clean()
}

// unpackTree unpacks a package as tree. gloo-cuda does without NCCL, which trixie lacks.
func (b buildBench) unpackTree(name string) {
	b.unpackSource(name, "tree", "")
	b.shell(b.dir, `cp -f "${DSC%/*}"/*.orig*.tar.* .
		sed -i /libnccl-dev/d tree/debian/control; sed -i s/USE_NCCL=ON/USE_NCCL=OFF/ tree/debian/rules`,
		"DSC="+b.source(name+"/"+buildSuite))
}

// buildTree times one build of tree, after a script that edits it, and returns its hit rate too.
func (b buildBench) buildTree(edit, out string, options ...string) (timing, string) {
	command := append([]string{b.gpudeb, "build", "tree", "--suite", buildSuite, "--allow", "library-not-in-depends",
		"-o", "out/" + out}, options...)
	prepare := "rm -rf out/" + out + "; cd tree; " + edit + "; sync"
	took := b.time(job{runs: 1, env: b.env, command: command, prepare: prepare})
	for _, dir := range []string{"", result.DraftsDir} {
		r, err := result.Read(filepath.Join(b.dir, "out", out, dir, buildSuite, "base"))
		if err == nil && r.Ccache != nil {
			return took, fmt.Sprintf(" (%d of %d compiles hit)", r.Ccache.Hits, r.Ccache.Compiles)
		}
	}
	return took, ""
}

func (b buildBench) requireSameDebs(one, other string) {
	b.shell(b.dir, `for deb in $(find "$ONE" -name '*.deb'); do
		cmp "$deb" "$(find "$OTHER" -name "${deb##*/}")" >&2; done`, "ONE=out/"+one, "OTHER=out/"+other)
}

func (b buildBench) editLoop(name, file string) {
	b.unpackTree(name)
	edit := `echo "extern const int edit; const int edit = $RANDOM;" >>` + file // no earlier run has compiled this
	b.buildTree(":", "cold", "--ccache")
	changelog, changelogHits := b.buildTree("dch --increment Rebuild.", "changelog", "--ccache")
	patch, patchHits := b.buildTree(`"$GPUDEB" new edit.patch; "$GPUDEB" add `+file+"; "+edit+`; "$GPUDEB" refresh`,
		"patch", "--ccache")
	uncached, _ := b.buildTree(":", "uncached")
	b.requireSameDebs("patch", "uncached")
	shared, sharedHits := b.fromSharedCache(name)
	draft, draftHits := b.buildTree(`sed -i 's/int edit = /&-/' `+file, "draft", "--draft")

	dsc, err := filepath.Glob(filepath.Join(b.dir, "out/patch", buildSuite, "base/*.dsc"))
	check(err)
	_, plain := b.sbuildDsc(dsc[0], "")
	warm := b.sbuildWarm(dsc[0])

	const plainName, warmName = "sbuild, less its downloading", "the same with a warm ccache"
	b.compare(name+", a new changelog entry"+changelogHits, changelog, plainName, plain)
	b.compare(name+", a new changelog entry", changelog, warmName, warm)
	b.compare(name+", one patch"+patchHits, patch, plainName, plain)
	b.compare(name+", one patch", patch, warmName, warm)
	b.compare(name+", a draft after one edit"+draftHits, draft, plainName, plain)
	b.compare(name+", only a shared compile cache"+sharedHits, shared, "gpudeb with no compile cache", uncached)
}

// fromSharedCache gives a Redis server the tree's objects, and times a build that has no others.
func (b buildBench) fromSharedCache(name string) (timing, string) {
	redis, stop := b.serve(`exec redis-server --bind 127.0.0.1 --port "$PORT" --save ''`)
	defer stop()
	b.buildTree(":", "shared", "--ccache-server", "redis://"+redis)
	b.shell(b.dir, `mv cache/gpudeb/ccache/"$NAME"_* cache/gpudeb/scratch`, "NAME="+name) // the next run removes it
	took, hits := b.buildTree(":", "shared", "--ccache-server", "redis://"+redis, "--ccache-read-only")
	b.requireSameDebs("shared", "uncached")
	return took, hits
}

// sbuildWarm times the second of two builds with sbuild and ccache, less its downloading.
func (b buildBench) sbuildWarm(dsc string) timing {
	objects, err := os.MkdirTemp("", "sbuild-ccache") // sbuild's user cannot look into a home directory
	check(err)
	defer os.RemoveAll(objects)
	check(os.Chmod(objects, 0o777))
	config := filepath.Join(b.dir, "sbuild-ccache.pl")
	check(os.WriteFile(config, fmt.Appendf(nil, sbuildWithCcache, objects), 0o644))
	b.sbuildDsc(dsc, config)
	b.shell(objects, `[ -n "$(find . -name '*R')" ] || { echo "sbuild stored nothing in its ccache" >&2; exit 1; }`)
	_, warm := b.sbuildDsc(dsc, config)
	return warm
}

// sbuildWithCcache is the usual recipe, with CMake's launchers, and without the link for nvcc that misleads CMake.
const sbuildWithCcache = `
$unshare_bind_mounts = [{directory => '%s', mountpoint => '/ccache'}];
$manual_depends = ['ccache'];
$path = '/usr/lib/ccache:/usr/sbin:/usr/bin';
$build_path = '/build/reproducible-path';
$external_commands = {'starting-build-commands' => ['rm -f /usr/lib/ccache/nvcc']};
$build_environment = {CCACHE_DIR => '/ccache', CCACHE_UMASK => '000',
	map { ("CMAKE_${_}_COMPILER_LAUNCHER" => 'ccache') } qw(C CXX CUDA)};
1;
`

// benchFresh times a machine with an empty cache that has a registry beside it.
func benchFresh(s *session) {
	b := newBuildBench(s)
	b.clean()
	b.shell(b.dir, "rm -rf registry; mkdir registry")
	defer b.shell(b.dir, "rm -rf registry")
	registry, stopRegistry, err := testregistry.Start(context.Background(), filepath.Join(b.dir, "registry"))
	check(err)
	defer stopRegistry()
	const name = "gpu-burn"
	image := registry + "/build:" + name
	b.unpackTree(name)
	b.shell(b.dir, `"$GPUDEB" image tree --suite `+buildSuite+" --to "+image, b.env...)
	b.clean()
	ours, _ := b.buildTree(":", "layers", "--layers", image)
	base := b.mmdebstrap()
	dsc, err := filepath.Glob(filepath.Join(b.dir, "out/layers", buildSuite, "base/*.dsc"))
	check(err)
	theirs, _ := b.sbuildDsc(dsc[0], "")
	b.requireSameDebs("layers", "sbuild")
	theirs.wall += base.wall
	b.compare(name+", first build with layers from a registry", ours, "mmdebstrap and sbuild", theirs)
	b.clean()
}

// serve starts a server on the loopback interface, by a script that gets $PORT, and returns its address.
func (s *session) serve(text string) (address string, stop func()) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	address = free.Addr().String()
	check(free.Close())
	server := exec.Command("bash", "-ec", text)
	server.Dir, server.Env = s.dir, append(os.Environ(), fmt.Sprint("PORT=", free.Addr().(*net.TCPAddr).Port))
	check(server.Start())
	for range 100 {
		time.Sleep(100 * time.Millisecond)
		var conn net.Conn
		conn, err = net.Dial("tcp", address)
		if err == nil {
			conn.Close()
			break
		}
	}
	check(err)
	return address, func() { _, _ = server.Process.Kill(), server.Wait() }
}
