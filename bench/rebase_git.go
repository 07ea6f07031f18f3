package main

import (
	"path/filepath"
	"slices"
	"strings"
)

// importedRepository makes repo/, in which gbp has imported the package and then its next release.
const importedRepository = `
rm -rf repo work && gbp import-dsc --allow-unauthenticated "$OLD" repo && cd repo
gbp import-orig --no-interactive --no-symlink-orig --upstream-version=9999 "$NEW"
git gc -q`

// pqStep is gbp's way once the release is imported. It skips each patch that conflicts.
const pqStep = `
gbp pq import --time-machine=2
gbp pq rebase || until git rebase --skip; do test -d .git/rebase-merge; done
gbp pq export --commit`

// gpudebStep likewise skips each patch that needs a person.
const gpudebStep = `
"$GPUDEB" rebase --commit || until "$GPUDEB" rebase --skip; do test -d .gpudeb-rebase; done
test ! -e .gpudeb-rebase`

// benchRebaseInGit times the step after gbp import-orig, from bookworm's series to trixie's upstream release.
func benchRebaseInGit(s *session) {
	names := []string{"pycuda", "haproxy", "tiff", "curl"}
	if s.heavy {
		names = append(names, "linux")
	}
	for _, name := range names {
		origs, err := filepath.Glob(filepath.Join(filepath.Dir(s.source(name+"/trixie")), name+"_*.orig.tar.*"))
		check(err)
		origs = slices.DeleteFunc(origs, func(file string) bool { return strings.HasSuffix(file, ".asc") })
		env := append([]string{
			"OLD=" + s.source(name+"/bookworm"), "NEW=" + origs[len(origs)-1], "GBP_CONF_FILES=/dev/null",
		}, identity...)
		s.time(job{command: script(importedRepository), env: env, runs: 1})
		timed := func(text string, runs int) timing {
			const prepare = `rm -rf work && cp -a repo work && git -C work status >/dev/null && sync -f work`
			return s.time(job{prepare: prepare, command: script("cd work" + text), env: env, runs: runs})
		}
		ours := timed(gpudebStep, 3)
		if name == "linux" {
			s.compare("rebase in git "+name, ours, "unpacking both tarballs",
				timed(`; for f in "${OLD%/*}"/*.orig.tar.?z "$NEW"; do tar xf "$f"; done`, 1))
		} else {
			s.compare("rebase in git "+name, ours, "gbp pq import, rebase and export", timed(pqStep, 1))
		}
	}
	s.shell(s.dir, "rm -rf repo work")
}
