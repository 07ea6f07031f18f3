package main

import (
	"path/filepath"
	"slices"
	"strings"
)

// gbpRebase does with git what a rebase does, skipping each patch that conflicts.
const gbpRebase = `
git init -q -b debian . && git add -Af -- . ':!debian' && git commit -qm old && git branch upstream
git add -Af debian && git commit -qm packaging
gbp pq import && git checkout -q debian
gbp import-orig --no-interactive --no-symlink-orig --debian-branch=debian --upstream-version=999 "$NEW"
gbp pq rebase || until git rebase --skip; do test -d .git/rebase-merge; done
gbp pq export`

// gpudebRebase likewise skips each patch that needs a person.
const gpudebRebase = `
"$GPUDEB" rebase "$@" "$NEW" || until "$GPUDEB" rebase --skip; do test -d .gpudeb-rebase; done
test ! -e .gpudeb-rebase`

// releases names bookworm's source package as $OLD, and trixie's orig tarball as $NEW.
func (s *session) releases(name string) []string {
	origs, err := filepath.Glob(filepath.Join(filepath.Dir(s.source(name+"/trixie")), name+"_*.orig.tar.*"))
	check(err)
	origs = slices.DeleteFunc(origs, func(file string) bool { return strings.HasSuffix(file, ".asc") })
	return append([]string{"OLD=" + s.source(name+"/bookworm"), "NEW=" + origs[len(origs)-1]}, identity...)
}

// benchRebase carries bookworm's series to trixie's upstream release.
func benchRebase(s *session) {
	names := []string{"pycuda", "haproxy", "curl", "starpu"}
	if s.heavy {
		names = append(names, "tiff", "sudo", "magma", "rocrand")
	}
	for _, name := range names {
		env := s.releases(name)
		timed := func(text string, runs int) timing {
			const prepare = `rm -rf tree && dpkg-source -q --no-check --no-copy --skip-patches -x "$OLD" tree && sync -f tree`
			return s.time(job{prepare: prepare, command: script("cd tree" + text), env: env, runs: runs})
		}
		gbp := timed(gbpRebase, 1)
		s.compare("rebase "+name, timed(gpudebRebase, 3), "git and gbp pq", gbp)
		s.compare("rebase --drop-likely "+name, timed("; set -- --drop-likely"+gpudebRebase, 3), "git and gbp pq", gbp)
	}
	s.shell(s.dir, "rm -rf tree")
}
