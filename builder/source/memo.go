package source

import "sync"

// memo computes the value for each key once, however many cells ask for it at the same time.
type memo[T any] struct{ calls sync.Map }

func (m *memo[T]) get(key string, compute func() (T, error)) (T, error) {
	call, _ := m.calls.LoadOrStore(key, sync.OnceValues(compute))
	return call.(func() (T, error))()
}
