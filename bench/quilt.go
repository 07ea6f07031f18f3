package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func benchQuilt(s *session) {
	packages := []string{"hdparm", "openssh", "glibc"}
	if s.heavy {
		packages = append(packages, "linux")
	}
	for _, name := range packages {
		newStackBench(s, name, func(dir string) { s.unpackSource(name, dir, "--skip-patches") }).run()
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
	stackReset  = stackFresh + `diff -rq debian/patches "$PWD.patches" >/dev/null ||
		{ rm -r debian/patches; cp -a "$PWD.patches" debian/patches; }; `
	// stackEdited leaves the top patch with a change to refresh.
	stackEdited = stackPushed + `file=$($GPUDEB files | sed -n 1p); echo "/* $RANDOM */" >>"$file"`
)

// on runs a command after a script.
func (b *stackBench) on(prepare string, runs int, command ...string) {
	b.time(b.job(prepare, runs, command))
}

// job gives both programs Debian's usual settings.
func (b *stackBench) job(prepare string, runs int, command []string) job {
	return job{dir: b.tree, prepare: prepare, runs: runs, command: command, env: []string{
		"QUILTRC=-", "QUILT_PATCHES=debian/patches", "QUILT_REFRESH_ARGS=-p ab --no-timestamps --no-index",
		"GIT_CEILING_DIRECTORIES=" + b.dir,
	}}
}

// ours is a gpudeb command after a script.
func (b *stackBench) ours(prepare string, runs int, command string) job {
	return b.job(prepare, runs, append([]string{b.gpudeb}, strings.Fields(command)...))
}

func (b *stackBench) label(ours job) string {
	return b.name + ": `" + strings.Join(ours.command[1:], " ") + "`"
}

// versus times one of our commands in turns with a peer's.
func (b *stackBench) versus(ours job, peer string, theirs job) {
	timings := b.inTurns(ours, theirs)
	b.compare(b.label(ours), timings[0], peer, timings[1])
}

// versusMinutes is for jobs that quilt could take a quarter of an hour over. It runs once,
// and is stopped at 110 times our time, but not within a minute.
func (b *stackBench) versusMinutes(ours job, peer string, theirs job) {
	label, timing := b.label(ours), b.time(ours)
	if !b.heavy {
		b.report(label, timing)
		return
	}
	theirs.runs, theirs.limit = 1, max(time.Minute, 110*timing.wall)
	slow := b.time(theirs)
	b.compare(label, timing, peer, slow)
	if slow.stopped {
		b.makeTree()
	}
}

func (b *stackBench) run() {
	runs, whole, loop := 15, b.versus, b.versus
	if len(b.patches) > 100 {
		loop = b.versusMinutes
	}
	if len(b.patches) > 1000 {
		runs, whole = 7, b.versusMinutes
	}
	b.on(stackFresh, 3, b.gpudeb, "push", "-a") // whichever went first would pay for the newly unpacked tree
	// git keeps no backups, so they are worked out afterwards to pop with.
	const undo = `test -d .pc || $GPUDEB init --rebuild >/dev/null; ` + stackFresh
	gitApply := append([]string{"git", "apply", "--whitespace=nowarn"}, b.patches...)
	b.versus(b.ours(undo, runs, "push -a"), "git apply", b.job(undo, runs, gitApply))
	b.on(undo, 1, "true")
	whole(b.ours(stackFresh, runs, "push -a"), "quilt", b.job(stackFresh, 3, []string{"quilt", "push", "-a"}))
	whole(b.ours(stackPushed, runs, "pop -a"), "quilt", b.job(stackPushed, 3, []string{"quilt", "pop", "-a"}))
	loop(b.ours(stackReset, min(runs, 9), "push -a --refresh"),
		"quilt", b.job(stackReset, 1, script("while quilt push; do quilt refresh; done")))
	b.on(stackReset+stackPushed+"sync", 1, "true")
	for _, command := range []string{"top", "series"} {
		b.versus(b.ours("", 51, command), "quilt", b.job("", 51, []string{"quilt", command}))
	}
	b.versus(b.ours(stackEdited, 15, "refresh"), "quilt", b.job(stackEdited, 15, []string{"quilt", "refresh"}))
	b.on(stackReset, 1, "rm", "-rf", ".pc")
	check(os.WriteFile(b.clean(), nil, 0o644))
}
