package main

import (
	"strings"

	"github.com/gpudeb/gpudeb/internal/testrepo"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["mirror"] = mirror
	scriptCommands["repository"] = repository
}

// mirror gives the script's apt a mirror of its own, in $WORK/.mirror, and writes a suite into it: mirror SUITE [FILE...].
// The suite holds a base system and the packages that the files describe (see testrepo.Write); Dsc: paths may use $WORK.
func mirror(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 1 {
		ts.Fatalf("usage: mirror SUITE [FILE...]")
	}
	dir := ts.Getenv("WORK") + "/.mirror"
	ts.Check(testrepo.Write(dir, args[0], append(packageTexts(ts, args[1:]), testrepo.Base)...))
	config, err := testrepo.AptConfig(dir)
	ts.Check(err)
	ts.Setenv("APT_CONFIG", config)
}

// repository writes a suite into another repository: repository DIR SUITE FILE...
func repository(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 3 {
		ts.Fatalf("usage: repository DIR SUITE FILE...")
	}
	ts.Check(testrepo.Write(ts.MkAbs(args[0]), args[1], packageTexts(ts, args[2:])...))
}

func packageTexts(ts *testscript.TestScript, files []string) []string {
	var texts []string
	for _, file := range files {
		texts = append(texts, strings.ReplaceAll(ts.ReadFile(file), "$WORK", ts.Getenv("WORK")))
	}
	return texts
}
