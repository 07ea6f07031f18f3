package chain

import (
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive"
)

func TestTheVersionThatAnErrorAsksFor(t *testing.T) {
	widget := &archive.Package{Name: "libfast-widget-dev", Source: "fast-widget", Version: "1:1.2.1-1"}
	cmake := &archive.Package{Name: "cmake", Source: "cmake", Version: "1.2-1"}
	for _, c := range []struct {
		claim     string
		p         *archive.Package
		log, want string
	}{
		{"a header's own check", widget, "a.h:2:4: error: #error we need ns::fast_widget, version >= 1.3.0, <2.0.0", "1.3.0"},
		{"CMake, over several lines", widget, "CMake Error at CMakeLists.txt:9 (find_package):\n" +
			"  Could not find a configuration file for package \"Fast-Widget\" that is\n" +
			"  compatible with requested version \"1.3\".", "1.3"},
		{"pkg-config", widget, "Requested 'libfast-widget >= 1.4' but version of libfast-widget is 1.2.1", "1.4"},
		{"Python's requirements", widget, "ERROR Missing dependencies:\n\tfast_widget>=1.3", "1.3"},
		{"CMake itself", cmake, "CMake Error at CMakeLists.txt:1 (x):\n CMake 1.3 or higher is required.", "1.3"},
		{"but not where it only reports", cmake, "CMake Error at Find.cmake:1 (x):\n other 1.3 is required", ""},
		{"a version that the later suite lacks", widget, "error: fast-widget version 1.5 is required", ""},
		{"a version that the suite has", widget, "error: fast-widget version 1.2 is required", ""},
		{"a version in a path", widget, "/build/app-1.3/a.c:1: error: fast_widget requires an argument", ""},
		{"a name in a path", widget, "/usr/include/fast-widget/a.h:1: error: other version 1.3 is required", ""},
		{"no demand", widget, "error: fast_widget(1.3) is out of range", ""},
	} {
		if got := versionAsked(prose(strings.Split(c.log, "\n")), c.p, "1:1.4-2"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.claim, got, c.want)
		}
	}
}
