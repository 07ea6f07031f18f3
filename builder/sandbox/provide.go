package sandbox

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/gofrs/flock"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"golang.org/x/sys/unix"
)

// spareDisk is the free space that making layers must leave.
const spareDisk = 500e6

// claim is a layer that the cache lacks, and the lock that makes this build the one to make it.
type claim struct {
	*link
	lock *flock.Flock
}

// provideChain returns the layers to build on. Should a package object to being installed on top of the toolkit's,
// everything goes into one layer, as in a single run of apt; later builds find that one.
func (j *job) provideChain(ctx context.Context) ([]*link, error) {
	chain, flat, err := j.planChains(ctx)
	if err != nil {
		return nil, err
	}
	isCached := func(l *link) bool {
		_, whole := j.cache.readLayer(l.Key)
		return whole
	}
	if len(chain) > len(flat) && (isCached(chain[len(chain)-1]) || !isCached(flat[1])) {
		err := j.provide(ctx, chain)
		if found := finding.From(err); len(found) == 0 || found[0].Tag != TagInstallFailed {
			return chain, err
		}
		j.logf("installing in layers failed; installing everything at once")
	} else if len(chain) == len(flat) {
		flat = chain // the same packages, though perhaps under the toolkit's name
	}
	return flat, j.provide(ctx, flat)
}

// provide sees that the chain's layers are in the cache, and stay there until the job ends.
func (j *job) provide(ctx context.Context, chain []*link) error {
	claims, err := j.claimMissing(ctx, chain)
	defer func() {
		for _, c := range claims {
			c.lock.Close()
		}
	}()
	if err != nil {
		return err
	}
	if len(claims) > 0 {
		if err := j.makeLayers(ctx, chain, claims); err != nil {
			return err
		}
	}
	var unsynced []string
	for _, l := range chain {
		j.result.Layers = append(j.result.Layers, l.Layer)
		if !j.cache.isSynced(l.Key) {
			unsynced = append(unsynced, l.Key)
		}
	}
	j.atClose(func() {
		for _, l := range slices.Backward(chain) {
			touch(j.cache.layerDir(l.Key))
		}
	})
	if len(unsynced) > 0 {
		j.settle(ctx, unsynced)
	}
	return nil
}

// claimMissing takes the locks of each layer from the base up. As all builds do so, none can wait for another in a circle.
func (j *job) claimMissing(ctx context.Context, chain []*link) ([]claim, error) {
	var claims []claim
	for _, l := range chain {
		if _, err := j.hold(ctx, useLock(l.Key), shared); err != nil {
			return nil, err
		}
		m, whole := j.cache.readLayer(l.Key)
		if !whole {
			lock, err := j.hold(ctx, "make-"+l.Key, exclusive)
			if err != nil {
				return nil, err
			}
			if m, whole = j.cache.readLayer(l.Key); !whole {
				claims = append(claims, claim{l, lock})
				continue
			}
			lock.Close()
		}
		if err := j.requireAccepted(m.Licences); err != nil {
			return nil, err
		}
		l.Size, l.Reused = m.Size, true
		j.logf("reusing the %s layer %s (%s)", l.Kind, l.Key, countPackages(len(l.Packages)))
	}
	return claims, nil
}

// makeLayers makes the claimed layers in order, while the packages of all of them arrive.
func (j *job) makeLayers(ctx context.Context, chain []*link, claims []claim) error {
	var packages []*archive.Package
	for _, c := range claims {
		packages = append(packages, c.install...)
	}
	if _, err := j.hold(ctx, debsDir, shared); err != nil {
		return err
	}
	roomy, err := j.checkDisk(packages)
	if err != nil {
		return err
	}
	licences, err := j.findLicences(ctx, slices.DeleteFunc(slices.Clone(packages), func(p *archive.Package) bool {
		return slices.Contains(chain[0].install, p)
	}))
	if err != nil {
		return err
	}
	supply, err := j.startSupply(ctx, claims, roomy)
	if err != nil {
		return err
	}
	defer supply.stop()
	for _, c := range claims {
		j.logf("making the %s layer %s (%s)", c.Kind, c.Key, countPackages(len(c.install)))
		accepted := licences.among(c.install)
		var root string
		if c.Kind == KindBase {
			root, err = j.bootstrap(ctx, c.link, supply)
		} else {
			root, err = j.installLayer(ctx, c.link, chain[:slices.Index(chain, c.link)], supply, accepted)
		}
		if err != nil {
			return err
		}
		if err := j.commitLayer(c.link, root, accepted.packages()); err != nil {
			return err
		}
		c.lock.Close()
	}
	return nil
}

// checkDisk says what the packages will take, and fails if they do not fit.
// The disk is roomy if it also holds an uncompressed copy of them.
func (j *job) checkDisk(packages []*archive.Package) (roomy bool, err error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(j.scratch, &disk); err != nil {
		return false, err
	}
	installed := archive.Solution{Install: packages}.InstalledSize()
	download := j.cache.downloadSize(packages)
	j.Progress.Stepf("%s to install: %s to download, %s on disk", countPackages(len(packages)), formatSize(download), formatSize(installed))
	free, needed := int64(disk.Bavail)*int64(disk.Bsize), spareDisk+installed+download //nolint:unconvert // Bsize is 32 bits on some machines
	if free < needed {
		return false, fmt.Errorf("installing %s needs %s in %s, which has %s free\n"+
			"  make room (gpudeb cache prune --all), or set XDG_CACHE_HOME to a directory on a larger disk",
			countPackages(len(packages)), formatSize(needed), j.cache.Dir, formatSize(free))
	}
	return free > needed+installed, nil
}

// settle, while the build runs, trims the cache to its limit and puts new layers on disk.
func (j *job) settle(ctx context.Context, keys []string) {
	var done sync.WaitGroup
	var trimErr, syncErr error
	done.Go(func() {
		_, trimErr = j.cache.Prune(ctx, PruneOptions{})
		syncErr = j.cache.syncLayers(ctx, keys)
	})
	j.atClose(func() {
		done.Wait()
		for _, err := range []error{trimErr, syncErr} {
			if err != nil {
				j.logf("warning: %v", err)
			}
		}
	})
}

func formatSize(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func countPackages(n int) string { return english.Plural(n, "package", "") }
