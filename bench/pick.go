package main

import "fmt"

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
	env := append([]string{"QUILT_PATCHES=debian/patches", "QUILTRC=-"}, identity...)
	inFreshPackage := func(text string) timing {
		const prepare = "rm -rf work && cp -a package work && git -C work status >/dev/null && sync -f ."
		return s.time(job{prepare: prepare, command: script("cd work && " + text), env: env})
	}
	for _, fixes := range []int{1, 50} {
		s.shell(s.dir, fmt.Sprint("FIXES=", fixes, pickInputs), env...)
		name, ours := fmt.Sprintf("pick, an mbox of %d", fixes), inFreshPackage(`exec "$GPUDEB" pick ../fixes.mbox`)
		s.compare(name, ours, "git am", inFreshPackage("exec git am ../fixes.mbox"))
		s.compare(name, ours, "quilt and dch", inFreshPackage("quilt import ../fixes/* && quilt push -a && dch Fixes"))
		s.compare(fmt.Sprintf("pick --repo, a range of %d", fixes),
			inFreshPackage(`exec "$GPUDEB" pick --repo ../upstream release..HEAD`),
			"git format-patch, am", inFreshPackage("git -C ../upstream format-patch --stdout release | git am"))
	}
	const checks = "debian/patches,debian/patches/dep3,debian/patches/quilt"
	for _, name := range []string{"gpu-burn", "cron", "openssh"} {
		s.unpackSource(name, "tree", "")
		s.compare("lint, "+name, s.time(job{command: []string{s.gpudeb, "lint", "tree"}}), "lintian's patch checks",
			s.time(job{runs: 1, command: []string{"lintian", "-C", checks, "--fail-on=none", s.source(name + "/trixie")}}))
	}
}
