// Command gpudeb keeps a Debian packaging's patches in order, and builds it for every suite and GPU flavour.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/quiltcli"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/urfave/cli/v2"
)

// The exit statuses outside quilt's commands.
const (
	exitVerdict     = 1
	exitFailure     = 2
	exitInterrupted = 130
)

// verdict ends a command that has printed its result itself. broke says that a tool is to blame, and not the input.
func verdict(ok, broke bool) error {
	switch {
	case ok:
		return nil
	case broke:
		return cli.Exit("", exitFailure)
	}
	return cli.Exit("", exitVerdict)
}

// collectLate puts off the first collection of garbage from 4 to 64 MiB, unless the user has set GOGC.
// Most commands keep what they read until they commit or print it, so collecting earlier frees little.
func collectLate() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(1600)
		runtime.AddCleanup(new(string), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}

func main() {
	collectLate()
	// quilt's commands have their own option syntax, and start quicker without the other commands being set up.
	switch args := os.Args[1:]; {
	case filepath.Base(os.Args[0]) == "quilt":
		os.Exit(quiltcli.Main("quilt", args))
	case len(args) > 0 && quiltcli.Has(args[0]):
		os.Exit(quiltcli.Main("gpudeb", args))
	default:
		os.Exit(exitStatus(run(args)))
	}
}

// exitStatus prints err, if it has anything to say, and returns the status that it stands for.
func exitStatus(err error) int {
	if err == nil {
		return 0
	}
	if errors.Is(err, context.Canceled) {
		fmt.Fprintln(terminal.Stderr(), "gpudeb: interrupted")
		return exitInterrupted
	}
	if message := err.Error(); message != "" {
		fmt.Fprintln(terminal.Stderr(), "gpudeb:", message)
	}
	// A failed child process also has an ExitCode method, but its status is not ours.
	if exit, ok := err.(cli.ExitCoder); ok && err.Error() == "" { //nolint:errorlint // a wrapped status is a child's
		return exit.ExitCode()
	}
	if finding.From(err) != nil {
		return exitVerdict
	}
	return exitFailure
}
