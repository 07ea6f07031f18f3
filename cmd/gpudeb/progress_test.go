package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/gpudeb/gpudeb/progress"
)

func TestLiveProgressIsSafeAndLeavesNothingBehind(t *testing.T) {
	screen, tty, err := pty.Open()
	must(t, err)
	defer screen.Close()
	stderr := os.Stderr
	os.Stderr = tty
	var d display
	first, second := d.sink("first"), d.sink("second")
	first(progress.Event{Step: "fetching https://me:hunter2@example.org/\n" + escape, Done: 1, Total: 4})
	second(progress.Event{Step: "building"})
	d.close()
	second(progress.Event{Step: "late"})
	os.Stderr = stderr
	must(t, tty.Close())
	output, _ := io.ReadAll(screen) // ends in EIO
	shown := string(output)
	if !strings.Contains(shown, `first: fetching https://example.org/ \x1b]0;TITLE\x07, 25%`) ||
		!strings.Contains(shown, "second: building") || strings.Contains(shown, "late") ||
		strings.Count(shown, "\n") != strings.Count(shown, "\x1b[A") {
		t.Errorf("the terminal got %q", shown)
	}
}
