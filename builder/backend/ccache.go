package backend

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/gpudeb/gpudeb/builder/backend/internal/compilers"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/cache"
)

// SharedCcache is a server through which machines share their compile caches.
type SharedCcache struct {
	Address  string // redis://, rediss://, http:// or https://; empty for none
	ReadOnly bool
}

// Check returns an error if the address cannot be used. It does not reach the server.
func (s SharedCcache) Check() error {
	if s.Address == "" {
		return nil
	}
	return compilers.CheckAddress(s.Address)
}

// openCcache returns the package's own compile cache, which no other package's code can reach, with its paths on this
// machine. finish adds to the result how the cache has served.
func (j *Job) openCcache(ctx context.Context, b Backend) (c compilers.Cache, finish func(), err error) {
	// The first release kept its objects, which can be stale, in directories without the number.
	dir, err := j.cache.Use(ctx, cache.CompilerCaches, j.Family+"_"+b.String()+"_2")
	if err != nil {
		return c, nil, err
	}
	c.Objects = filepath.Join(dir, "objects")
	c.State, err = j.Workspace.NewDir("ccache")
	if err != nil {
		return c, nil, err
	}
	if err := errors.Join(os.MkdirAll(c.Objects, 0o755), compilers.PrepareState(c.State)); err != nil {
		return c, nil, err
	}
	stopSharing := func() {}
	if j.SharedCcache.Address != "" {
		c.Socket, stopSharing, err = j.share(ctx)
	}
	return c, func() {
		stopSharing()
		compiles, hits := compilers.Count(c.State)
		j.result.Compiles, j.result.CacheHits = j.result.Compiles+compiles, j.result.CacheHits+hits
		j.grewCache = j.grewCache || compiles > hits
	}, err
}

// share starts the proxy to the shared cache.
func (j *Job) share(ctx context.Context) (socket string, stop func(), err error) {
	dir, err := os.MkdirTemp("/tmp", "gpudeb-ccache") // a socket's path must be short, which the cache's need not be
	if err != nil {
		return "", nil, err
	}
	proxy, err := compilers.StartProxy(ctx, dir, j.SharedCcache.Address, j.Family, j.SharedCcache.ReadOnly)
	if err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(dir))
	}
	return filepath.Join(dir, compilers.SocketName), func() {
		if trouble := proxy.Close(); trouble != nil {
			j.note(finding.Warnf("shared-ccache-failed", "the shared compile cache failed: %v", trouble))
		}
		_ = os.RemoveAll(dir)
	}, nil
}
