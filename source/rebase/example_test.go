package rebase_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/gpudeb/gpudeb/source/rebase"
)

func ExampleDryRun() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	err = os.CopyFS(dir, fstest.MapFS{
		"old/greeting":                  file("Hullo\n"),
		"old/debian/changelog":          file("demo (1.0-1) unstable; urgency=medium\n\n  * New.\n\n -- Test Maintainer <test@example.org>  Mon, 01 Jan 2024 00:00:00 +0000\n"),
		"old/debian/source/format":      file("3.0 (quilt)\n"),
		"old/debian/patches/series":     file("typo.patch\n"),
		"old/debian/patches/typo.patch": file("--- a/greeting\n+++ b/greeting\n@@ -1 +1 @@\n-Hullo\n+Hello\n"),
		"demo-1.1/greeting":             file("Hello\nworld\n"),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	report, err := rebase.DryRun(context.Background(), dir+"/old", rebase.Options{Upstream: dir + "/demo-1.1"})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(report.Patches[0].Name, report.Patches[0].Verdict)
	// Output: typo.patch upstream
}
