package tool

import (
	"strings"
	"testing"
)

func TestMissingProgramNamesItsPackage(t *testing.T) {
	_, err := Output(Tool{"no-such-program", "its-package"}.Command(t.Context()))
	if err == nil || !strings.Contains(err.Error(), "apt install its-package") {
		t.Errorf("got %v", err)
	}
}

func TestFailureQuotesStandardError(t *testing.T) {
	out, err := Output(Tool{"sh", "dash"}.Command(t.Context(), "-c", "echo out; echo why >&2; exit 3"))
	if string(out) != "out\n" || err == nil || err.Error() != "sh failed (exit status 3)\n  why" {
		t.Errorf("got %q, %v", out, err)
	}
}
