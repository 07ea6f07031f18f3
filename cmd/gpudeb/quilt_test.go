package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	// The test binary is quilt only through the link below, so that other tests still find the real one.
	if filepath.Base(os.Args[0]) == "quilt" {
		main()
	}
	scriptCommands["link-quilt"] = linkQuilt
	scriptCommands["rescued"] = findRescued
}

// linkQuilt puts a link named quilt to gpudeb first on the script's path.
func linkQuilt(ts *testscript.TestScript, _ bool, _ []string) {
	gpudeb, err := exec.LookPath("gpudeb")
	ts.Check(err)
	dir := ts.MkAbs(".bin")
	ts.Check(os.Mkdir(dir, 0o755))
	ts.Check(os.Symlink(gpudeb, filepath.Join(dir, "quilt")))
	ts.Setenv("PATH", dir+":"+ts.Getenv("PATH"))
}

// findRescued sets $RESCUED to the directory in the script's home that the last command named.
func findRescued(ts *testscript.TestScript, _ bool, _ []string) {
	home := regexp.QuoteMeta(ts.Getenv("HOME") + "/.local/state/gpudeb/rescued/")
	dir := regexp.MustCompile(home + `[^\s;,]+`).FindString(ts.ReadFile("stderr") + ts.ReadFile("stdout"))
	if dir == "" {
		ts.Fatalf("the command named no directory of rescued files")
	}
	ts.Setenv("RESCUED", dir)
}
