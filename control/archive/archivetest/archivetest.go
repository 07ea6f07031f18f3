// Package archivetest gives the tests behind the build tag "archive" real packages from the Debian archive.
package archivetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/internal/tool"
	"github.com/gpudeb/gpudeb/internal/treetest"
)

// Small lists packages of trixie that are quick to fetch and have patches of many styles.
func Small() []string {
	return strings.Fields(`at bc bzip2 cpio cron dash ed gloo gpu-burn haproxy hdparm less lrzsz mawk netcat-openbsd procps
		pycuda quilt rsync screen stdgpu sudo sysfsutils tar tcp-wrappers tiff time unzip wget zip`)
}

// Unpack fetches a source package of trixie into gpudeb's cache.
// It returns the .dsc, and a new tree with no patch applied.
func Unpack(t *testing.T, name string) (dsc, dir string) {
	t.Helper()
	cache, err := os.UserCacheDir()
	treetest.Must(t, err)
	client, err := archive.New(t.Context(), archive.Options{CacheDir: filepath.Join(cache, "gpudeb")})
	treetest.Must(t, err)
	suite, err := archive.LookupSuite("trixie")
	treetest.Must(t, err)
	source, err := client.FindSource(t.Context(), name, suite)
	treetest.Must(t, err)
	dsc, err = client.FetchSource(t.Context(), source, true, nil)
	treetest.Must(t, err)
	dir = filepath.Join(t.TempDir(), name)
	_, err = tool.Output(exec.Command("dpkg-source", "--no-check", "--no-copy", "--skip-patches", "-x", dsc, dir))
	treetest.Must(t, err)
	return dsc, dir
}
