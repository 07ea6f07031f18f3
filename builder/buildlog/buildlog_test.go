package buildlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const ending = `make[1]: *** [Makefile:21: cuda.o] Error 1
dh_auto_build: error: make -j2 returned exit code 2
make: *** [debian/rules:9: binary] Error 25
dpkg-buildpackage: error: debian/rules binary subprocess returned exit status 2
`

func TestDiagnose(t *testing.T) {
	for _, c := range []struct{ claim, log, text, cause string }{
		{"the compiler's error outranks make's", "   dh_auto_build\na.c:3:1: error: expected ';'\nb.c:1:1: error: later\n" + ending,
			"a.c:3:1: error: expected ';'", ""},
		{"errors that an earlier step survived do not count", "   dh_auto_configure\nsh: 1: nvcc: not found\n   dh_auto_build\na.c:3:1: error: real\n" + ending,
			"a.c:3:1: error: real", ""},
		{"an ignored failure does not end the search", "make: *** [x] Error 1 (ignored)\n   dh_auto_build\na.c:3:1: error: real\n" + ending,
			"a.c:3:1: error: real", ""},
		{"-Werror is no error", "gcc -Werror=format-security -c a.c\nsomething odd\n" + ending,
			"make[1]: *** [Makefile:21: cuda.o] Error 1", ""},
		{"colours go", "\x1b[01ma.c:1:1:\x1b[m \x1b[31merror:\x1b[m bad\r\n" + ending, "a.c:1:1: error: bad", ""},
		{"a missing program is an error", "sh: 1: cmake: not found\n" + ending, "sh: 1: cmake: not found", ""},
		{"so is a failed test", "FAIL: test_sum\n" + ending, "FAIL: test_sum", ""},
		{"and a Python exception", "KeyError: 'CUDA'\n" + ending, "KeyError: 'CUDA'", ""},
		{"a log with no error gives its end", "one\ntwo", "two", ""},
		{"a dropped target is recognised", "nvcc fatal   : Unsupported gpu architecture 'compute_30'\n" + ending,
			"nvcc fatal   : Unsupported gpu architecture 'compute_30'", "unsupported-target"},
		{"a huge line does not hide the next", strings.Repeat("x", 1<<20) + "\nconfigure: error: cannot find libdevice under /usr\n" + ending,
			"configure: error: cannot find libdevice under /usr", "libdevice-not-found"},
	} {
		t.Run(c.claim, func(t *testing.T) {
			got, err := Diagnose(context.Background(), strings.NewReader(c.log))
			cause := ""
			if got.Cause != nil {
				cause = got.Cause.Tag
			}
			if err != nil || got.Text != c.text || cause != c.cause || !slices.Contains(got.Excerpt, c.text) {
				t.Errorf("got %q in %q, cause %q, error %v; want %q, cause %q", got.Text, got.Excerpt, cause, err, c.text, c.cause)
			}
		})
	}
}

func TestAnInterruptEndsTheSearch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, err := Diagnose(ctx, strings.NewReader(ending)); !errors.Is(err, context.Canceled) || got.Line != 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzDiagnose(f *testing.F) {
	f.Add("   dh_auto_build\n\x1b[31ma.c:3:1: error: x\n" + ending)
	f.Fuzz(func(t *testing.T, log string) {
		got, err := Diagnose(context.Background(), strings.NewReader(log))
		if err != nil || len(got.Excerpt) > linesBefore+1+linesAfter || got.Line > 0 && !slices.Contains(got.Excerpt, got.Text) {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func ExampleDiagnose() {
	diagnosis, _ := Diagnose(context.Background(), strings.NewReader("nvcc -c a.cu\nnvcc fatal   : Unsupported gpu architecture 'compute_30'\n"))
	fmt.Println(diagnosis.Line, diagnosis.Cause.Tag)
	// Output: 2 unsupported-target
}
