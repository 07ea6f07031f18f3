// Package parallel spreads many small, independent jobs over the processors.
package parallel

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls job for every item, on one goroutine per processor.
// After an error it starts no more jobs, and returns that of the earliest item.
func Each[T any](items []T, job func(T) error) error {
	return EachOn(runtime.GOMAXPROCS(0), items, job)
}

// Times is Each for the numbers from 0 up to count.
func Times(count int, job func(int) error) error { return run(runtime.GOMAXPROCS(0), count, job) }

// EachFile is Each for jobs that read a file. If the kernel has not cached those, some wait while others compute.
func EachFile[T any](items []T, job func(T) error) error {
	return EachOn(4*runtime.GOMAXPROCS(0), items, job)
}

// EachOn is Each with a chosen number of goroutines, for jobs that wait more than they compute.
func EachOn[T any](workers int, items []T, job func(T) error) error {
	return run(workers, len(items), func(i int) error { return job(items[i]) })
}

func run(workers, count int, job func(int) error) error {
	var next atomic.Int64
	var group sync.WaitGroup
	failures := make([]error, count)
	work := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			failures[i] = job(i)
			if failures[i] != nil {
				next.Store(int64(count))
			}
		}
	}
	for range min(workers, count) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
	return cmp.Or(failures...)
}
