package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func init() { topics["quilt"] = benchQuilt }

func benchQuilt(s *session) {
	packages := []string{"hdparm", "openssh", "glibc"}
	if s.heavy {
		packages = append(packages, "linux")
	}
	for _, name := range packages {
		newStackBench(s, name, func(dir string) {
			s.runOnce(job{command: []string{"dpkg-source", "--no-check", "--no-copy", "--skip-patches", "-x", s.source(name + "/trixie"), dir}})
		}).run()
	}
	for _, count := range []int{200, 5000} {
		newStackBench(s, fmt.Sprint("generated-", count), func(dir string) { generateSeries(dir, count) }).run()
	}
}

// stackBench times the stack commands on one tree, which is kept unpatched between runs.
type stackBench struct {
	*session
	name, tree string
	patches    []string
	create     func(dir string)
}

func newStackBench(s *session, name string, create func(dir string)) *stackBench {
	b := &stackBench{session: s, tree: filepath.Join(s.dir, name), create: create}
	if _, err := os.Stat(b.clean()); err != nil {
		b.makeTree()
	} else {
		check(os.Remove(b.clean()))
	}
	series, err := os.ReadFile(b.tree + "/debian/patches/series")
	check(err)
	for line := range strings.Lines(string(series)) {
		if words := strings.Fields(line); len(words) > 0 && words[0][0] != '#' {
			b.patches = append(b.patches, "debian/patches/"+words[0])
		}
	}
	b.name = fmt.Sprintf("%s (%d patches)", strings.TrimRight(name, "-0123456789"), len(b.patches))
	return b
}

func (b *stackBench) makeTree() {
	check(errors.Join(os.RemoveAll(b.tree), os.RemoveAll(b.tree+".patches")))
	b.create(b.tree)
	b.shell(b.tree, `cp -a debian/patches "$PWD.patches"; sync`)
}

// clean is the file that says that the last run left the tree as it found it.
func (b *stackBench) clean() string { return b.tree + ".clean" }

// Scripts that bring the tree into a known state from any other.
const (
	stackPopped = `$GPUDEB pop -aqf >/dev/null 2>&1 || test $? = 2; `
	stackFresh  = stackPopped + `rm -rf .pc; `
	stackPushed = `$GPUDEB push -aq >/dev/null 2>&1 || test $? = 2; `
	stackReset  = stackFresh + `diff -rq debian/patches "$PWD.patches" >/dev/null || { rm -r debian/patches; cp -a "$PWD.patches" debian/patches; }; `
	// stackEdited leaves the top patch with a change to refresh.
	stackEdited = stackPushed + `file=$($GPUDEB files | sed -n 1p); echo "/* $RANDOM */" >>"$file"`
)

// on times a command after a script.
func (b *stackBench) on(prepare string, runs int, command ...string) timing {
	return b.time(b.job(prepare, runs, command))
}

// job gives both programs Debian's usual settings.
func (b *stackBench) job(prepare string, runs int, command []string) job {
	return job{dir: b.tree, prepare: prepare, runs: runs, command: command, env: []string{
		"QUILTRC=-", "QUILT_PATCHES=debian/patches", "QUILT_REFRESH_ARGS=-p ab --no-timestamps --no-index", "GIT_CEILING_DIRECTORIES=" + b.dir,
	}}
}

// quilt times a script once. On a long series it would take a quarter of an hour, so it is stopped at 110 times our time.
func (b *stackBench) quilt(prepare, text string, ours timing) timing {
	j := b.job(prepare, 1, script(text))
	j.limit = max(time.Minute, 110*ours.wall)
	theirs := b.time(j)
	if theirs.stopped {
		b.makeTree()
	}
	return theirs
}

func (b *stackBench) run() {
	long := len(b.patches) > 1000
	runs := map[bool]int{false: 9, true: 3}[long]
	// versus times one of our commands, and quilt's way to do the same if that takes less than minutes.
	versus := func(name, state, quiltScript string, withQuilt bool) {
		ours := b.on(state, runs, append([]string{b.gpudeb}, strings.Fields(name)...)...)
		if withQuilt || b.heavy {
			b.compare(b.name+": `"+name+"`", ours, "quilt", b.quilt(state, quiltScript, ours))
		} else {
			b.report(b.name+": `"+name+"`", ours)
		}
	}
	b.on(stackFresh, 3, b.gpudeb, "push", "-a") // whichever went first would pay for the newly unpacked tree
	git := b.gitApply(runs)
	b.compare(b.name+": `push -a`", b.on(stackFresh, runs, b.gpudeb, "push", "-a"), "git apply", git)
	versus("push -a", stackFresh, "quilt push -a", !long)
	versus("pop -a", stackPushed, "quilt pop -a", !long)
	versus("push -a --refresh", stackReset, "while quilt push; do quilt refresh; done", len(b.patches) <= 100)
	b.on(stackReset+stackPushed, 1, "true")
	for _, command := range []string{"top", "series"} {
		b.compare(b.name+": `"+command+"`", b.on("", 15, b.gpudeb, command), "quilt", b.on("", map[bool]int{false: 5, true: 1}[long], "quilt", command))
	}
	b.compare(b.name+": `refresh`", b.on(stackEdited, runs, b.gpudeb, "refresh"), "quilt", b.on(stackEdited, 3, "quilt", "refresh"))
	b.on(stackReset, 1, "rm", "-rf", ".pc")
	check(os.WriteFile(b.clean(), nil, 0o644))
}

// gitApply times git on the whole series. It keeps no backups, so they are worked out afterwards to pop with.
func (b *stackBench) gitApply(runs int) timing {
	const undo = `$GPUDEB init --rebuild >/dev/null; ` + stackFresh
	defer b.on(undo, 1, "true")
	return b.on(undo, runs, append([]string{"git", "apply", "--whitespace=nowarn"}, b.patches...)...)
}
