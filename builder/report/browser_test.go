package report

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

var keep = flag.String("keep", "", "write the sample's page into this directory, to look at it")

// TestPageInBrowser shows the page in Chromium, in frames of two widths, and asks what a reader would see.
func TestPageInBrowser(t *testing.T) {
	dir := *keep
	if dir == "" {
		dir = t.TempDir()
	}
	text, err := sample(t, filepath.Join(dir, "out #1")).HTML(dir)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "report.html"), text, 0o644))
	var light, dark []view
	browse(t, dir, &light, "--blink-settings=preferredColorScheme=1")
	browse(t, dir, &dark, "--blink-settings=preferredColorScheme=0")
	if light[0].Background == dark[0].Background {
		t.Errorf("the background is %s in both schemes", light[0].Background)
	}
	for _, v := range append(light, dark...) {
		for claim, holds := range map[string]bool{
			"the title is untouched":       v.Title == "saxpy: failed · gpudeb" && v.Scripts == 0,
			"a log's markup is shown":      strings.Contains(v.Text, "</pre><script>document.title='ran'</script>"),
			"nothing is loaded":            v.Loaded == 0,
			"the page fits its window":     !v.Overflows,
			"all text can be read":         v.Contrast >= 4.5,
			"each tile leads to its cell":  len(v.Tiles) == 8 && strings.HasPrefix(v.Tiles[2], "bookworm/rocm") && strings.HasPrefix(v.Tiles[7], "trixie/hip-nvidia"),
			"a log's link leads to it":     v.Log == filepath.Join(dir, "out #1/bookworm/rocm/build.log"),
			"the chart says what runs how": strings.Contains(v.Chart, "sm_62: no, sm_70: native") && strings.Contains(v.Chart, "sm_90: native, sm_100: ptx"),
		} {
			if !holds {
				t.Errorf("not true: %s (width %d, title %q, contrast %.1f, log %s, chart %s)", claim, v.Width, v.Title, v.Contrast, v.Log, v.Chart)
			}
		}
	}
}

// view is what testdata/viewer.html finds in a frame.
type view struct {
	Title, Text, Background, Log, Chart string
	Width, Scripts, Loaded              int
	Overflows                           bool
	Contrast                            float64
	Tiles                               []string
}

func browse(t *testing.T, dir string, views *[]view, options ...string) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("NOT TESTED: the page in a browser; to run this: apt install chromium")
	}
	viewer, err := os.ReadFile("testdata/viewer.html")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "viewer.html"), viewer, 0o644))
	if os.Geteuid() == 0 {
		options = append(options, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, chromium, append(options, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--allow-file-access-from-files",
		"--user-data-dir="+t.TempDir(), "--dump-dom", "file://"+filepath.Join(dir, "viewer.html"))...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	dom, err := cmd.Output()
	found := regexp.MustCompile(`<output>(.+)</output>`).FindSubmatch(dom)
	if found == nil {
		must(t, fmt.Errorf("chromium gave no answer (%w):\n%s\n%s", err, dom, &stderr))
	}
	must(t, json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), views))
}
