package sandbox

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/progress"
)

const (
	downloadLanes  = 3
	largeDownload  = 8 << 20   // a package from this size is fetched by itself, to be worked on as soon as it is there
	worthInflating = 256 << 10 // below this size, starting a program costs more than it saves dpkg
)

// supply readies packages for dpkg ahead of it. Decompressing is most of an installation's work, and dpkg does it for
// one package at a time. So while the base is made and dpkg unpacks, later packages are downloaded, and decompressed on the other CPUs.
type supply struct {
	job     *job
	dir     string // holds each package that is ready, under its debName
	ctx     context.Context
	fail    context.CancelCauseFunc
	tasks   sync.WaitGroup
	cpus    chan struct{}
	largest *archive.Package

	mu      sync.Mutex
	ready   map[*archive.Package]bool
	fetched map[*archive.Package]int64 // bytes of each batch, by its first package
	changed chan struct{}
}

// batch is packages that are downloaded together.
type batch struct {
	packages []*archive.Package
	inflate  bool
}

func (j *job) startSupply(ctx context.Context, claims []claim, inflate bool) (*supply, error) {
	dir, err := j.newDir("debs")
	if err != nil {
		return nil, err
	}
	s := &supply{
		job: j, dir: dir, cpus: make(chan struct{}, runtime.GOMAXPROCS(0)), changed: make(chan struct{}, 1),
		ready: map[*archive.Package]bool{}, fetched: map[*archive.Package]int64{},
	}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	var batches []batch
	for _, c := range claims {
		// mmdebstrap checks the base's packages against their index.
		batches = append(batches, divideDownloads(c.install, inflate && c.Kind != KindBase)...)
	}
	queue := make(chan batch, len(batches))
	for _, b := range batches {
		if first := b.packages[0]; s.largest == nil || first.File.Size > s.largest.File.Size {
			s.largest = first
		}
		queue <- b
	}
	close(queue)
	for range downloadLanes {
		s.tasks.Go(func() {
			for b := range queue {
				s.fetch(b)
			}
		})
	}
	return s, nil
}

// divideDownloads puts the small packages first and together, then the large ones, those that take longest first.
func divideDownloads(packages []*archive.Package, inflate bool) []batch {
	batches := []batch{{inflate: inflate}}
	for _, p := range slices.SortedFunc(slices.Values(packages), func(a, b *archive.Package) int { return cmp.Compare(b.File.Size, a.File.Size) }) {
		if p.File.Size >= largeDownload {
			batches = append(batches, batch{[]*archive.Package{p}, inflate})
		} else {
			batches[0].packages = append(batches[0].packages, p)
		}
	}
	return slices.DeleteFunc(batches, func(b batch) bool { return len(b.packages) == 0 })
}

func (s *supply) fetch(b batch) {
	size := archive.Solution{Install: b.packages}.DownloadSize()
	advance := func(bytes int64) { s.update(func() { s.fetched[b.packages[0]] = bytes }) }
	err := s.job.download(s.ctx, b.packages, func(e progress.Event) {
		if e.Total > 0 {
			advance(int64(float64(size) * float64(e.Done) / float64(e.Total)))
		}
	})
	if err != nil {
		s.fail(err)
		return
	}
	advance(size)
	for _, p := range b.packages {
		from, to := s.job.cache.debPath(p), filepath.Join(s.dir, debName(p))
		if !b.inflate || p.File.Size < worthInflating {
			s.deliver(p, os.Link(from, to))
			continue
		}
		s.tasks.Go(func() {
			// The largest goes ahead of the rest, so that they still keep the CPUs busy while dpkg unpacks it.
			// All yield to dpkg, whose own work cannot be spread.
			niceness := 1
			if p != s.largest {
				niceness = 8
				s.cpus <- struct{}{}
				defer func() { <-s.cpus }()
			}
			s.deliver(p, inflateDeb(s.ctx, from, to, niceness))
		})
	}
}

func (s *supply) deliver(p *archive.Package, err error) {
	if err != nil {
		s.fail(err)
		return
	}
	s.update(func() { s.ready[p] = true })
}

func (s *supply) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// take waits until some of the packages are ready, and returns those and the others. With inOrder, it passes over none.
// While it waits, it calls idle each time that a download has advanced.
func (s *supply) take(packages []*archive.Package, inOrder bool, idle func()) (ready, others []*archive.Package, err error) {
	for {
		others = nil
		s.mu.Lock()
		for _, p := range packages {
			if s.ready[p] && (!inOrder || others == nil) {
				ready = append(ready, p)
			} else {
				others = append(others, p)
			}
		}
		s.mu.Unlock()
		if len(ready) > 0 {
			return ready, others, nil
		}
		idle()
		select {
		case <-s.changed:
		case <-s.ctx.Done():
			return nil, nil, context.Cause(s.ctx)
		}
	}
}

// discard frees the space of packages that have been unpacked.
func (s *supply) discard(packages []*archive.Package) {
	s.tasks.Go(func() {
		for _, p := range packages {
			os.Remove(filepath.Join(s.dir, debName(p)))
		}
	})
}

// meter returns a function that reports a layer's progress, given the packages that have been unpacked since the last call.
func (s *supply) meter(step string, l *link) func(unpacked ...*archive.Package) {
	size, done := archive.Solution{Install: l.install}.DownloadSize(), int64(0)
	step += " (" + countPackages(len(l.install)) + ")"
	return func(unpacked ...*archive.Package) {
		done += archive.Solution{Install: unpacked}.DownloadSize()
		var fetched int64
		s.mu.Lock()
		for _, p := range l.install {
			fetched += s.fetched[p]
		}
		s.mu.Unlock()
		s.job.Progress.Advance(step, fetched+done, 2*size)
	}
}

func (s *supply) stop() {
	s.fail(nil)
	s.tasks.Wait()
}
