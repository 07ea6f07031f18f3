package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"
)

// session is what a topic works with.
type session struct {
	gpudeb string // the binary, which scripts know as $GPUDEB
	dir    string // the topic's own directory, kept between runs
	heavy  bool
}

// job is one command to time.
type job struct {
	dir     string        // where it runs; default: the topic's directory
	prepare string        // a bash script run, untimed, before each run
	command []string      // run without a shell; see script
	env     []string      // added to the environment
	runs    int           // default 3
	exit    int           // the status that it must end with
	limit   time.Duration // stop a slow peer after this long; its time is then a lower bound
}

// timing is the median wall time of a job's runs, and their peak memory.
type timing struct {
	wall    time.Duration
	memory  int64
	stopped bool
}

// script is the command that runs a bash script.
func script(text string) []string { return []string{"bash", "-euo", "pipefail", "-c", text} }

// shell runs a bash script in dir, untimed, with env added to its environment.
func (s *session) shell(dir, text string, env ...string) {
	s.runOnce(job{dir: dir, command: script(text), env: env})
}

func (s *session) time(j job) timing { return s.inTurns(j)[0] }

// inTurns times jobs with their runs spread among each other's, so that a slow spell of the machine hits all alike.
func (s *session) inTurns(jobs ...job) []timing {
	rounds := 0
	for _, j := range jobs {
		rounds = max(rounds, cmp.Or(j.runs, 3))
	}
	runs := make([][]timing, len(jobs))
	for round := range rounds {
		for i, j := range jobs {
			if len(runs[i])*rounds > round*cmp.Or(j.runs, 3) {
				continue
			}
			if j.prepare != "" {
				s.shell(j.dir, j.prepare, j.env...)
			}
			runs[i] = append(runs[i], s.runOnce(j))
		}
	}
	medians := make([]timing, len(jobs))
	for i := range jobs {
		medians[i] = median(runs[i])
	}
	return medians
}

func median(runs []timing) timing {
	slices.SortFunc(runs, func(a, b timing) int { return cmp.Compare(a.wall, b.wall) })
	middle := runs[len(runs)/2]
	for _, run := range runs {
		middle.memory = max(middle.memory, run.memory)
	}
	return middle
}

func (s *session) runOnce(j job) timing {
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(j.limit, 24*time.Hour))
	defer cancel()
	// A child's peak memory starts at this process's, which preparing the inputs has raised.
	debug.FreeOSMemory()
	check(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	stderr, err := os.Create(filepath.Join(s.dir, "stderr")) // with a pipe, our own copying would be timed too
	check(err)
	defer stderr.Close()
	cmd := exec.CommandContext(ctx, j.command[0], j.command[1:]...)
	cmd.Dir, cmd.Stderr = cmp.Or(j.dir, s.dir), stderr
	cmd.Env = slices.Concat(os.Environ(), []string{"GPUDEB=" + s.gpudeb, "XDG_CONFIG_HOME=/nonexistent"}, j.env)
	if j.limit > 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	}
	began := time.Now()
	err = cmd.Run()
	wall, stopped := time.Since(began), ctx.Err() != nil
	if !stopped && cmd.ProcessState.ExitCode() != j.exit {
		said, _ := os.ReadFile(stderr.Name())
		check(fmt.Errorf("%q in %s: want exit status %d, got %w\n%s", j.command, cmd.Dir, j.exit, err, said))
	}
	return timing{wall: wall, memory: cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10, stopped: stopped}
}

// compare prints a row of the table.
func (s *session) compare(name string, ours timing, peer string, theirs timing) {
	bound := ""
	if theirs.stopped {
		bound = "over "
	}
	fmt.Printf("| %s | %s | %d MB | %s | %s%s | %s%.1f× |\n", name, seconds(ours.wall), ours.memory/1e6,
		peer, bound, seconds(theirs.wall), bound, float64(theirs.wall)/float64(ours.wall))
}

// report prints a row for a job that has no peer.
func (s *session) report(name string, ours timing) {
	fmt.Printf("| %s | %s | %d MB | | | |\n", name, seconds(ours.wall), ours.memory/1e6)
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", float64(d)/float64(time.Millisecond))
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}
