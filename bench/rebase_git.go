package main

// importedRepository makes repo/, in which gbp has imported the package and then its next release.
const importedRepository = `
rm -rf repo work && gbp import-dsc --allow-unauthenticated "$OLD" repo && cd repo && git config gc.auto 0
gbp import-orig --no-interactive --no-symlink-orig --upstream-version=9999 "$NEW"`

// pqStep is gbp's way once the release is imported. It skips each patch that conflicts.
const pqStep = `
gbp pq import --time-machine=2
gbp pq rebase || until git rebase --skip; do test -d .git/rebase-merge; done
gbp pq export --commit`

// gpudebStep likewise skips each patch that needs a person.
const gpudebStep = `
"$GPUDEB" rebase --commit || until "$GPUDEB" rebase --skip; do test -d .gpudeb-rebase; done
test ! -e .gpudeb-rebase`

const unpackBoth = `
for f in "${OLD%/*}"/*.orig.tar.?z "$NEW"; do tar xf "$f"; done`

// benchRebaseInGit times the step after gbp import-orig, from bookworm's series to trixie's upstream release.
func benchRebaseInGit(s *session) {
	names := []string{"pycuda", "haproxy", "tiff", "curl"}
	if s.heavy {
		names = append(names, "linux")
	}
	for _, name := range names {
		env := s.releases(name)
		s.shell(s.dir, importedRepository, env...)
		peer, peerStep, runs := "gbp pq import, rebase and export", pqStep, 3
		if name == "linux" { // its objects stay loose, as packing them takes many minutes
			peer, peerStep, runs = "unpacking both tarballs", unpackBoth, 1
		} else {
			s.shell(s.dir, "git -C repo gc -q")
		}
		step := func(text string) job {
			const prepare = `rm -rf work && cp -a repo work && git -C work status >/dev/null && sync -f work`
			return job{prepare: prepare, command: script("cd work" + text), env: env, runs: runs}
		}
		times := s.inTurns(step(gpudebStep), step(peerStep))
		s.compare("rebase in git "+name, times[0], peer, times[1])
	}
	s.shell(s.dir, "rm -rf repo work")
}
