package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
)

// escape retitles a terminal's window.
const escape = "\x1b]0;TITLE\a"

// treeWithEscapes has the escape in a header, in a hunk, and in the names of a file, a patch and a missing patch.
func treeWithEscapes(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"debian/source/format":  "3.0 (quilt)\n",
		"debian/changelog":      "foo (1-1) sid; urgency=low\n\n  * New.\n\n -- A <a@example.org>  Mon, 01 Jan 2024 00:00:00 +0000\n",
		"debian/control":        "Source: foo\n\nPackage: foo\nArchitecture: any\n",
		"debian/patches/series": "one" + escape + "\ngone" + escape + "\n",
		"debian/patches/one" + escape: "Description: x" + escape + "\n--- a/file\n+++ b/file\n@@ -1 +1 @@\n-old\n+new" +
			escape + "\n--- /dev/null\n+++ b/made" + escape + "\n@@ -0,0 +1 @@\n+text\n",
		"file": "old\n",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return dir
}

func TestAPackagesEscapesDoNotReachTheTerminal(t *testing.T) {
	dir, home := treeWithEscapes(t), t.TempDir()
	for _, line := range []string{
		"series", "series -v --color=always", "next", "unapplied", "lint", "push", "push", "top", "applied", "header", "dep3",
		"dep3 --get Description", "files -v", "diff", "diff --color=never", "annotate file", "patches file", "graph",
		"grep new", "refresh", "pop", "delete -n", "no" + escape, "build --no" + escape,
	} {
		cmd := exec.Command("gpudeb", strings.Fields(line)...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "QUILT_PAGER="}
		terminal, err := pty.Start(cmd)
		must(t, err)
		shown, _ := io.ReadAll(terminal) // ends in EIO
		_, _ = cmd.Wait(), terminal.Close()
		if strings.Contains(string(shown), "\x1b]") || !strings.Contains(string(shown), `\x1b]0;TITLE`) {
			t.Errorf("gpudeb %q should spell the escape out, but shows %q", line, shown)
		}
	}
}

func TestDataForAnotherProgramStaysExact(t *testing.T) {
	dir := treeWithEscapes(t)
	for _, command := range []string{"series", "push", "top", "header", "diff", "files"} {
		cmd := exec.Command("gpudeb", command)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
		output, err := cmd.Output()
		if isData := command != "push"; err != nil || strings.Contains(string(output), escape) != isData {
			t.Errorf("gpudeb %s gave %q (%v)", command, output, err)
		}
	}
}
