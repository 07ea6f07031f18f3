package source

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"maps"
	"strings"

	"github.com/gpudeb/gpudeb/internal/cache"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/plaintext"
	"github.com/gpudeb/gpudeb/internal/tarball"
	"github.com/gpudeb/gpudeb/patches"
)

// upstream is what one pass over the orig tarballs learned. It is cached, so that later runs need not read them.
type upstream struct {
	// Blobs has the files that were asked for, and every symbolic link.
	Blobs patches.MapTree
	// Sums has the fingerprints of the files and links. It is whole only where a tree is to be compared with them.
	Sums map[string]fingerprint
	// Prefixes has the directory that is stripped from each tarball, by component.
	Prefixes map[string]string
}

// upstreamFormat is part of a cached upstream's name. Raise it when the type changes.
const upstreamFormat = 1

// fingerprint stands for a file's content or a link's target. The zero one stands for no file and for an empty one,
// which a patch cannot tell apart.
type fingerprint [sha256.Size]byte

func fingerprintOf(content io.Reader) (sum fingerprint, err error) {
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	if size > 0 {
		hash.Sum(sum[:0])
	}
	return sum, err
}

func blobFingerprint(blob *patches.Blob) (sum fingerprint) {
	if len(blob.Content()) > 0 {
		sum = sha256.Sum256(blob.Data)
	}
	if blob.IsLink() {
		sum[0]++
	}
	return sum
}

// scanUpstream returns the wanted files of the origs.
func (p *Package) scanUpstream(ctx context.Context, wanted []string) (*upstream, error) {
	origs, err := p.locateOrigs(ctx)
	if err != nil {
		return nil, err
	}
	withSums := p.Tree != ""
	key := "scan-" + plaintext.Digest(upstreamFormat, origsKey(origs), withSums, strings.Join(wanted, "\x00"))
	return cache.Remember(p.cache, cache.Upstream, key, func() (*upstream, bool, error) {
		var held allowance
		u, err := p.readOrigs(ctx, wanted, withSums, &held)
		return u, held <= limits.Text, err // encoding files takes five times their size in memory
	})
}

// readOrigs sees the tarballs as dpkg-source unpacks them: each component replaces the directory of its name,
// and upstream's own debian/ and .pc are dropped.
func (p *Package) readOrigs(ctx context.Context, wanted []string, withSums bool, held *allowance) (*upstream, error) {
	origs, err := p.fetchOrigs(ctx)
	if err != nil {
		return nil, err
	}
	u := &upstream{Blobs: patches.MapTree{}, Sums: map[string]fingerprint{}, Prefixes: map[string]string{}}
	for _, o := range origs {
		if o.Signature {
			continue
		}
		p.options.Progress.Stepf("reading %s", o.Name)
		dir := strings.TrimPrefix(o.Component+"/", "/")
		s := tarballScan{wanted: map[string]bool{}, withSums: withSums, held: held}
		for _, name := range wanted {
			if inside, ok := strings.CutPrefix(name, dir); ok {
				s.wanted[inside] = true
			}
		}
		if err := s.run(ctx, o.path); err != nil {
			return nil, err
		}
		u.Prefixes[o.Component] = s.top.Prefix()
		graft(u.Blobs, s.blobs, s.top.Prefix(), dir)
		graft(u.Sums, s.sums, s.top.Prefix(), dir)
	}
	return u, nil
}

// graft replaces what tree has below dir by a tarball's members without their prefix.
func graft[T any](tree, members map[string]T, prefix, dir string) {
	maps.DeleteFunc(tree, func(name string, _ T) bool { return strings.HasPrefix(name+"/", dir) })
	for name, value := range members {
		if inside, ok := strings.CutPrefix(name, prefix); ok && isUpstreamPath(dir+inside) {
			tree[dir+inside] = value
		}
	}
}

func isUpstreamPath(name string) bool { return !InDebian(name) && !strings.HasPrefix(name, ".pc/") }

// tarballScan reads one tarball. Whether it has a top directory shows only at its end, so it keeps a member that
// would be wanted either way.
type tarballScan struct {
	wanted   map[string]bool
	withSums bool
	held     *allowance

	top    tarball.Top
	blobs  map[string]*patches.Blob
	sums   map[string]fingerprint
	missed bool // a file turned out to be wanted through a later hard link
}

func (s *tarballScan) run(ctx context.Context, file string) error {
	s.blobs, s.sums = map[string]*patches.Blob{}, map[string]fingerprint{}
	err := tarball.Walk(ctx, file, s.member)
	if err != nil || !s.missed {
		return err
	}
	return tarball.Walk(ctx, file, s.member)
}

func (s *tarballScan) member(header *tar.Header, content io.Reader) (err error) {
	s.top.See(header)
	name := header.Name
	_, stripped, _ := strings.Cut(name, "/")
	wanted := s.wanted[name] || s.wanted[stripped]
	switch {
	case header.Typeflag == tar.TypeDir:
		if wanted {
			s.blobs[name] = &patches.Blob{Mode: fs.ModeDir}
		}
	case header.Typeflag == tar.TypeLink:
		if blob := s.blobs[header.Linkname]; blob != nil {
			s.blobs[name] = blob
		} else if wanted {
			s.wanted[header.Linkname], s.missed = true, true
		}
		s.sums[name] = s.sums[header.Linkname]
	case wanted || header.Typeflag == tar.TypeSymlink:
		s.blobs[name], err = memberBlob(header, content, s.held)
		s.sums[name] = blobFingerprint(s.blobs[name])
	case s.withSums:
		s.sums[name], err = fingerprintOf(content)
	}
	return err
}
