package main

import (
	"path/filepath"
	"strings"
)

// byHand is how a backporter makes the same files from a tree: a changelog entry, the package and its .changes.
const byHand = `cd peer && version=$(dpkg-parsechangelog -SVersion) &&
dch --force-bad-version --force-distribution -D bookworm -v "$version~bpo12+1" Rebuild. &&
dpkg-source -b . && dpkg-genchanges -S -sa -O../peer.changes`

// benchSource times `gpudeb source` on a tree and on a .dsc. "first" runs have not seen the orig tarball before.
func benchSource(s *session) {
	names := []string{"gpu-burn", "hwloc", "magma"}
	if s.heavy {
		names = append(names, "glibc", "pytorch")
	}
	for _, name := range names {
		dsc, dir := s.source(name+"/trixie"), filepath.Join(s.dir, name)
		env := append([]string{"DSC=" + dsc, "XDG_CACHE_HOME=" + filepath.Join(s.dir, "cache")}, identity...)
		s.shell(s.dir, "rm -rf "+name+" && mkdir "+name)
		s.shell(dir, `dpkg-source -x "$DSC" tree; cp -al tree peer; "$GPUDEB" source tree --suite bookworm -o out`, env...)
		ours := func(input string, forget ...string) timing {
			return s.time(job{dir: dir, env: env, prepare: "rm -rf out " + strings.Join(forget, " "),
				command: []string{s.gpudeb, "source", input, "--suite", "bookworm", "--offline", "-o", "out"}})
		}
		const seen = `"$XDG_CACHE_HOME"/gpudeb/upstream "$XDG_CACHE_HOME"/gpudeb/solutions/scan-*`
		fromTree := s.time(job{dir: dir, env: env, command: script(byHand),
			prepare: "cp --remove-destination tree/debian/changelog peer/debian/"})
		s.compare("source of "+name+", tree, first", ours("tree", seen), "dch, dpkg-source -b, dpkg-genchanges", fromTree)
		s.compare("source of "+name+", tree, again", ours("tree"), "the same", fromTree)
		fromDsc := s.time(job{dir: dir, env: env, prepare: "rm -rf peer", runs: 1,
			command: script(`dpkg-source -x "$DSC" peer && ` + byHand)})
		s.compare("source of "+name+", .dsc, first", ours(dsc, seen), "dpkg-source -x, then the same", fromDsc)
		s.shell(s.dir, "rm -rf "+name)
	}
}
