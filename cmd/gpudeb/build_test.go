package main

import (
	"os"
	"path/filepath"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["greeter"] = greeter }

// greeter sets a script up for quick builds with --backend host: it copies testdata/greeter into $WORK, packs its
// orig tarball, and gives apt an empty mirror of this machine's suite, whose name it puts in $SUITE.
// $NEXT_SUITE is the one after it.
func greeter(ts *testscript.TestScript, _ bool, _ []string) {
	suite, err := archive.HostSuite()
	ts.Check(err)
	ts.Setenv("SUITE", suite.Codename)
	ts.Setenv("NEXT_SUITE", suite.Next)
	mirror(ts, false, []string{suite.Codename})
	ts.Check(os.CopyFS(ts.MkAbs("greeter"), os.DirFS(filepath.Join(ts.Getenv("REPO"), "testdata", "greeter"))))
	ts.Check(ts.Exec("tar", "--exclude=debian", "-czf", "greeter_1.0.orig.tar.gz", "greeter"))
}
