package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/internal/cache"
)

const buildSuite = "trixie"

func benchBuild(s *session) {
	b := newBuildBench(s)
	base := b.mmdebstrap()
	b.firstAndAgain("sl", base)
	if s.heavy {
		b.firstAndAgain("gpu-burn", base)
		const second = "python-pycudwt"
		ours := b.ours(second, 1)
		_, installed := b.sbuild(second)
		s.compare(second+", first build after gpu-burn", ours, "sbuild, less its downloading", installed)
	}
	b.clean()
}

type buildBench struct {
	*session
	env []string
}

// firstAndAgain times a package's build from an empty cache, and its rebuilds.
func (b buildBench) firstAndAgain(name string, mmdebstrap timing) {
	b.clean()
	first, again, bare := b.ours(name, 1), b.ours(name, 3), b.bare(name)
	whole, installed := b.sbuild(name)
	whole.wall += mmdebstrap.wall
	b.compare(name+", first build from nothing", first, "mmdebstrap and sbuild", whole)
	b.compare(name+", rebuild", again, "sbuild, less its downloading", installed)
	b.compare(name+", rebuild", again, "bare dpkg-buildpackage", bare)
}

func (b buildBench) clean() {
	b.shell(b.dir, `"$GPUDEB" cache prune --all; rm -rf cache out bare; sync`, b.env...)
}

func (b buildBench) ours(name string, runs int) timing {
	command := []string{b.gpudeb, "build", b.source(name + "/" + buildSuite), "--suite", buildSuite,
		"--allow", "library-not-in-depends", "-o", "out/" + name}
	return b.time(job{runs: runs, env: b.env, command: command})
}

// bare times dpkg-buildpackage in an unpacked tree, in a plain chroot of the cache's only chain of layers.
func (b buildBench) bare(name string) timing {
	entries, err := cache.Open(filepath.Join(b.dir, "cache", "gpudeb")).List()
	check(err)
	var lower []string
	for parent := ""; ; {
		at := slices.IndexFunc(entries, func(e cache.Entry) bool { return e.Suite != "" && e.Parent == parent })
		if at < 0 {
			break
		}
		parent = entries[at].Name
		lower = slices.Insert(lower, 0, "cache/gpudeb/layers/"+parent+"/root")
	}
	command, options := []string{"unshare", "--mount"}, "lowerdir="+strings.Join(lower, ":")
	if os.Geteuid() != 0 {
		command, options = append(command, "--map-root-user"), options+",userxattr"
	}
	return b.time(job{
		env:     append([]string{"DSC=" + b.source(name+"/"+buildSuite), "OPTIONS=" + options}, b.env...),
		prepare: `rm -rf bare; mkdir -p bare/root bare/tmp; dpkg-source --extract "$DSC" bare/tmp/tree`,
		command: append(command, script(`mount -t overlay overlay -o "$OPTIONS" bare/root
			mount --bind bare/tmp bare/root/tmp; mount --rbind /dev bare/root/dev; mount --rbind /proc bare/root/proc
			export PATH=/usr/sbin:/usr/bin LC_ALL=C.UTF-8 TMPDIR=/tmp
			exec chroot bare/root env -C /tmp/tree dpkg-buildpackage --build=binary --no-sign`)...),
	})
}

// mmdebstrap times the making of sbuild's tarball.
func (b buildBench) mmdebstrap() timing {
	target := b.target(buildSuite)
	settings := filepath.Join(b.dir, "apt.conf")
	check(os.WriteFile(settings, []byte(target.AcquireConfig()), 0o644))
	mirror := target.Repositories[0]
	return b.time(job{runs: 1, prepare: "rm -f chroot.tar; sync", command: []string{
		"mmdebstrap", "--variant=buildd", "--aptopt=" + settings, "--components=" + strings.Join(mirror.Components, ","),
		buildSuite, "chroot.tar", mirror.URI,
	}})
}

// sbuild times a build, and also returns that time less what apt reports for its downloads.
func (b buildBench) sbuild(name string) (whole, lessDownloads timing) {
	return b.sbuildDsc(b.source(name+"/"+buildSuite), "")
}

// sbuildDsc is sbuild for any .dsc, and with a file of settings if config is not empty.
func (b buildBench) sbuildDsc(dsc, config string) (whole, lessDownloads timing) {
	command := script(`mkdir -p out/sbuild
		sbuild --chroot-mode=unshare --chroot="$PWD/chroot.tar" --dist=` + buildSuite + ` \
		--no-run-lintian --nolog --build-dir=out/sbuild --build-path=/build/reproducible-path "$DSC" >sbuild.log`)
	if os.Geteuid() == 0 { // sbuild wants subordinate ids even of root, who gets them here for this one command
		command = slices.Concat([]string{"unshare", "--mount"}, script(`echo root:1000000000:65536 >subid
			mount --bind subid /etc/subuid; mount --bind subid /etc/subgid; exec "$@"`), []string{"bash"}, command)
	}
	env := append([]string{"DSC=" + dsc}, b.env...)
	if config != "" {
		env = append(env, "SBUILD_CONFIG="+config)
	}
	whole = b.time(job{runs: 1, prepare: "sync", command: command, env: env})
	log, err := os.ReadFile(filepath.Join(b.dir, "sbuild.log"))
	check(err)
	lessDownloads = whole
	for _, match := range regexp.MustCompile(`(?m)^Fetched .* in (.*) \(`).FindAllSubmatch(log, -1) {
		took, err := time.ParseDuration(strings.NewReplacer("min", "m", " ", "").Replace(string(match[1])))
		check(err)
		lessDownloads.wall -= took
	}
	return whole, lessDownloads
}
