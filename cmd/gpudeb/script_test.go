package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(withoutSettings{m}, map[string]func(){"gpudeb": main})
}

// withoutSettings keeps the developer's own settings file from the programs that the tests start.
type withoutSettings struct{ *testing.M }

func (m withoutSettings) Run() int {
	if err := os.Setenv("XDG_CONFIG_HOME", "/nonexistent"); err != nil {
		panic(err)
	}
	return m.M.Run()
}

// scriptCommands are the commands that scripts have beyond testscript's own. A test file may add to them from init.
var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	"exits": exits,
}

// TestScripts runs the user stories in testdata/script/TOPIC/*.txt.
func TestScripts(t *testing.T) {
	topics, err := filepath.Glob("../../testdata/script/*")
	if err != nil || len(topics) == 0 {
		t.Fatalf("no scripts found: %v", err)
	}
	for _, dir := range topics {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			testscript.Run(t, testscript.Params{Dir: dir, Cmds: scriptCommands, Setup: setUpScript})
		})
	}
}

// setUpScript gives each script its own home, and the repository's root as $REPO.
func setUpScript(env *testscript.Env) error {
	repo, err := filepath.Abs("../..")
	if err != nil {
		return err
	}
	home := filepath.Join(env.WorkDir, ".home")
	env.Setenv("HOME", home)
	env.Setenv("REPO", repo)
	return os.Mkdir(home, 0o755)
}

// exits runs a program and requires an exact status: exits STATUS PROGRAM [ARG...].
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM [ARG...]")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}
