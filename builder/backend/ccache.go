package backend

import (
	"context"
	_ "embed" // for the wrapper
	"os"
	"path/filepath"

	"github.com/gpudeb/gpudeb/internal/cache"
)

// compilerWrapper takes a compiler's own place. Links in a directory on PATH would miss the builds that call it by its
// path, and would mislead those that look for the toolkit beside nvcc.
//
//go:embed ccache-wrapper.sh
var compilerWrapper string

// compilers are the files that the names of compilers lead to. hipcc and cuda-g++ are scripts that run them.
var compilers = []string{
	"/usr/bin/*-linux-gnu*-g[c+][c+]-[0-9]*", "/usr/lib/llvm-*/bin/clang", "/opt/rocm-*/lib/llvm/bin/clang-[0-9]*",
	"/usr/lib/nvidia-cuda-toolkit/bin/nvcc", "/usr/local/cuda-*/bin/nvcc",
}

// openCcache returns the source package's own compiler cache, to which no other package's code can write.
// The first release kept its objects, which can be stale, in a directory of another name.
func (j *Job) openCcache(ctx context.Context, b Backend) (string, error) {
	dir, err := j.cache.Use(ctx, cache.CompilerCaches, j.Source.Source+"_"+b.String()+"_2")
	if err != nil {
		return "", err
	}
	objects := filepath.Join(dir, "objects")
	return objects, os.MkdirAll(objects, 0o755)
}

// ccacheSettings tells ccache what identifies the compilers, since it sees only their wrappers.
func ccacheSettings(dir, compilersKey string) []string {
	return []string{"CCACHE_DIR=" + dir, "CCACHE_COMPILERCHECK=string:" + compilersKey}
}
