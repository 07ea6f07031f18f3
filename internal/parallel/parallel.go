// Package parallel spreads many small, independent jobs over the processors.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls job for every item, on one goroutine per processor.
// After an error it starts no more jobs, and returns that of the earliest item.
func Each[T any](items []T, job func(T) error) error {
	return EachOn(min(runtime.GOMAXPROCS(0), runtime.NumCPU()), items, job)
}

// EachOn is Each with a chosen number of goroutines, for jobs that wait more than they compute.
func EachOn[T any](workers int, items []T, job func(T) error) error {
	var (
		next     atomic.Int64
		mu       sync.Mutex
		failure  error
		failedAt = len(items)
		group    sync.WaitGroup
	)
	work := func() {
		for i := int(next.Add(1)) - 1; i < len(items); i = int(next.Add(1)) - 1 {
			if err := job(items[i]); err != nil {
				next.Store(int64(len(items)))
				mu.Lock()
				if i < failedAt {
					failure, failedAt = err, i
				}
				mu.Unlock()
			}
		}
	}
	for range min(workers, len(items)) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
	return failure
}
