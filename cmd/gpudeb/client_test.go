package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gpudeb/gpudeb/internal/testrepo"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

func TestAProgramInAnotherModuleUsesTheLibraries(t *testing.T) {
	top, err := filepath.Abs("../..")
	treetest.Must(t, err)
	dir := t.TempDir()
	run := func(script string) string {
		t.Helper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "TOP="+top, "MIRROR="+testrepo.Mirror(filepath.Join(dir, "mirror")))
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	expect := func(output, pattern string) {
		t.Helper()
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			t.Errorf("no %q in:\n%s", pattern, output)
		}
	}
	treetest.Must(t, testrepo.Write(filepath.Join(dir, "mirror"), "bookworm", testrepo.Base))
	run(`cp "$TOP/testdata/client/main.go" "$TOP/go.mod" "$TOP/go.sum" .
		go mod edit -module example.org/client -require github.com/gpudeb/gpudeb@v0.0.0 -replace "github.com/gpudeb/gpudeb=$TOP"
		go build -o client .
		cp -r "$TOP/testdata/greeter" .
		tar -czf greeter_1.0.orig.tar.gz --exclude debian greeter
		cp -r greeter conflicting`)

	output := run(`sed -i '1a Build-Depends: libmissing-dev' greeter/debian/control
		./client greeter "$MIRROR" cache; cat greeter/greet.c`)
	expect(output, `^pushed louder\.patch$`)
	expect(output, `HELLO`)
	expect(output, `^bookworm/base 1\.0-1\S* false\nerror \S+ at \S*debian/control:2$`)

	output = run(`echo > conflicting/greet.c; ./client conflicting "$MIRROR" cache`)
	expect(output, `^error hunk-failed at \S*louder\.patch:\d+$`)
}
