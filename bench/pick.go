package main

import "fmt"

func init() { topics["pick"] = benchPick }

// pickInputs makes an upstream repository with a release and so many fixes, each changing a few of 200 files;
// the fixes as an mbox and as files; and the release as a package.
const pickInputs = `
rm -rf upstream package fixes && mkdir -p upstream/src && cd upstream && git init -q
for f in $(seq 200); do seq -f "int value_${f}_%g = 0;" 500 > src/$f.c; done
git add . && git commit -qm Release && git tag release && cp -a . ../package
for n in $(seq $FIXES); do
	sed -i "$((n % 490 + 5))s/0;/$n;/" src/$((n % 200 + 1)).c src/$((n * 7 % 199 + 1)).c
	git commit -qam "Fix number $n"
done
git format-patch -q -o ../fixes release && git format-patch --stdout release > ../fixes.mbox
cd ../package && mkdir -p debian/source && echo '3.0 (quilt)' > debian/source/format
dch --create --package demo -v 1.0-1 First 2>/dev/null && git add . && git commit -qm Packaging
`

func benchPick(s *session) {
	env := []string{"GIT_AUTHOR_NAME=Test Author", "GIT_AUTHOR_EMAIL=test@example.org", "GIT_COMMITTER_NAME=Test Author", "GIT_COMMITTER_EMAIL=test@example.org",
		"DEBFULLNAME=Test Maintainer", "DEBEMAIL=test@example.org", "QUILT_PATCHES=debian/patches", "QUILTRC=-"}
	inFreshPackage := func(text string) timing {
		return s.time(job{prepare: "rm -rf work && cp -a package work && git -C work status >/dev/null && sync -f .", command: script("cd work && " + text), env: env})
	}
	for _, fixes := range []int{1, 50} {
		s.runOnce(job{command: script(pickInputs), env: append(env, fmt.Sprint("FIXES=", fixes))})
		fromMbox, name := inFreshPackage(`exec "$GPUDEB" pick ../fixes.mbox`), fmt.Sprintf("pick, an mbox of %d", fixes)
		s.compare(name, fromMbox, "git am", inFreshPackage("exec git am ../fixes.mbox"))
		s.compare(name, fromMbox, "quilt import, push, dch", inFreshPackage("quilt import ../fixes/* && quilt push -a && dch Fixes"))
		s.compare(fmt.Sprintf("pick --repo, a range of %d", fixes), inFreshPackage(`exec "$GPUDEB" pick --repo ../upstream release..HEAD`),
			"git format-patch, am", inFreshPackage("git -C ../upstream format-patch --stdout release | git am"))
	}
	for _, name := range []string{"gpu-burn", "cron", "openssh"} {
		dsc := s.source(name + "/trixie")
		s.runOnce(job{command: script(`rm -rf tree && dpkg-source -q --no-check --no-copy -x "$DSC" tree`), env: []string{"DSC=" + dsc}})
		s.compare("lint, "+name, s.time(job{command: []string{s.gpudeb, "lint", "tree"}}), "lintian, patch checks only",
			s.time(job{runs: 1, command: []string{"lintian", "-C", "debian/patches,debian/patches/dep3,debian/patches/quilt", "--fail-on=none", dsc}}))
	}
}
