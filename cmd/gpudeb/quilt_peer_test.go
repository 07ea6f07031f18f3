package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/internal/treetest"
)

var sessions = flag.Int("sessions", 4, "how many generated sessions TestSessionsGoAsWithQuilt compares")

// twinTrees is one tree that the real quilt works in, and one for gpudeb under that name.
type twinTrees struct {
	*testing.T
	*rand.Rand
	dirs, programs [2]string
	history        []string
}

// TestSessionsGoAsWithQuilt gives the same random commands and edits to both, and compares output, status and files.
func TestSessionsGoAsWithQuilt(t *testing.T) {
	theirs, err := exec.LookPath("quilt")
	treetest.Must(t, err)
	ours, err := exec.LookPath("gpudeb")
	treetest.Must(t, err)
	for seed := range *sessions {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := &twinTrees{T: t, Rand: rand.New(rand.NewPCG(1, uint64(seed))), programs: [2]string{theirs, ours}}
			files := treetest.Files{"patches/series": ""}
			for _, name := range sessionFiles[:3] {
				for line := range 30 {
					files[name] += fmt.Sprintf("%s line %d\n", name, line)
				}
			}
			w.dirs = [2]string{treetest.New(t, files), treetest.New(t, files)}
			w.session()
		})
	}
}

var sessionFiles = []string{"top", "src/a.c", "src/deep/b.c", "src/new.c"}

func (w *twinTrees) session() {
	for i := range 4 {
		w.run(fmt.Sprintf("new p%d.patch", i))
		for _, n := range w.Perm(len(sessionFiles))[:1+w.IntN(2)] {
			w.run("add " + sessionFiles[n])
			w.edit(sessionFiles[n])
		}
		w.run("refresh -p ab --no-timestamps" + w.oneOf("", " --no-index", " -U 2", " -c"))
	}
	w.run("pop -a")
	for _, name := range sessionFiles[:3] {
		w.edit(name) // upstream moves on, so hunks need offsets or fuzz, or fail
	}
	w.run("push -a")
	for range 8 {
		w.run(w.oneOf("push", "push -q 2", "push -a --fuzz=0", "pop", "pop -q 2", "top", "next", "applied", "unapplied",
			"series -v", "files", "patches src/a.c", "diff -p ab --no-timestamps", "refresh -p ab --no-timestamps"))
	}
	// Each takes off what the other has pushed.
	w.run("push -aq")
	slices.Reverse(w.programs[:])
	w.run("pop -aq")
}

func (w *twinTrees) oneOf(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *twinTrees) edit(name string) {
	lines := slices.Collect(strings.Lines(treetest.Read(w, w.dirs[0], ".pc")[name]))
	for range 1 + w.IntN(2) {
		at := w.IntN(len(lines) + 1)
		lines = slices.Replace(lines, at, min(len(lines), at+w.IntN(2)), fmt.Sprintln("edit", w.Uint32()))
	}
	for _, dir := range w.dirs {
		treetest.Write(w, dir, treetest.Files{name: strings.Join(lines, "")})
	}
	w.history = append(w.history, "edit "+name)
}

func (w *twinTrees) run(line string) {
	w.history = append(w.history, line)
	var said [2]string
	var files [2]treetest.Files
	for i, dir := range w.dirs {
		cmd := exec.Command(w.programs[i], strings.Fields(line)...)
		cmd.Args[0], cmd.Dir = "quilt", dir
		cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "QUILTRC=-", "HOME=" + filepath.Dir(dir)}
		out, err := cmd.Output()
		if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
			w.Fatal(err)
		}
		// quilt restores files in the file system's order.
		lines := slices.Collect(strings.Lines(string(out)))
		if strings.HasPrefix(line, "pop") {
			slices.Sort(lines)
		}
		said[i], files[i] = fmt.Sprintf("%sstatus %d", strings.Join(lines, ""), cmd.ProcessState.ExitCode()), readBesideQuilt(w.T, dir)
	}
	if said[0] != said[1] {
		w.Errorf("%s said\n%s\nbut %s said\n%s", w.programs[0], said[0], w.programs[1], said[1])
	}
	treetest.Equal(w, files[1], files[0])
	if w.Failed() {
		w.Fatalf("after %s", strings.Join(w.history, "; "))
	}
}

// readBesideQuilt reads a tree with its .pc, apart from the time stamps and empty directories that only quilt leaves.
func readBesideQuilt(t *testing.T, dir string) treetest.Files {
	files := treetest.Read(t, dir)
	for name, text := range files {
		if filepath.Base(name) == ".timestamp" || text == treetest.EmptyDir {
			delete(files, name)
		}
	}
	return files
}
