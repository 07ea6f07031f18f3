package sandbox

import (
	"context"
	_ "embed" // for the wrapper
	"os"
	"path/filepath"
)

// compilerWrapper brings nvcc and hipcc under ccache. Debian's ccache package does that for the host compilers.
//
//go:embed ccache-wrapper.sh
var compilerWrapper string

// wrapCompilers puts the wrapper, $1, in each GPU compiler's own place, since builds often call them by their full paths.
const wrapCompilers = `for compiler in /usr/bin/nvcc /usr/bin/hipcc /usr/local/cuda-*/bin/nvcc /opt/rocm-*/bin/hipcc; do
	if [ -e "$compiler" ] && [ ! -e "$compiler.real" ]; then
		mv "$compiler" "$compiler.real"
		cp "$1" "$compiler"
	fi
done`

// openCcache returns the source package's compiler cache. It has its own, so that no other package's code can write to it.
func (j *job) openCcache(ctx context.Context, backend Backend) (string, error) {
	name := j.source.name + "_" + string(backend)
	if _, err := j.hold(ctx, useLock(name), shared); err != nil {
		return "", err
	}
	dir := filepath.Join(j.cache.Dir, ccacheDir, name)
	files := filepath.Join(dir, "files")
	if err := os.MkdirAll(files, 0o755); err != nil {
		return "", err
	}
	touch(dir)
	return files, nil
}

// compilersKey changes when a compiler does. ccache cannot tell: Debian's nvcc and hipcc are scripts that run the real ones.
func compilersKey(chain []*link) string {
	key := chain[len(chain)-1].Key
	for _, l := range chain {
		if l.Kind == KindToolkit {
			key = l.Key
		}
	}
	return key
}

func ccacheSettings(dir, compilers, path string) []string {
	return []string{"CCACHE_DIR=" + dir, "CCACHE_NAMESPACE=" + compilers, "PATH=/usr/lib/ccache:" + path}
}
