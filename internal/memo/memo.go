// Package memo computes a value once, however many goroutines ask for it.
package memo

import (
	"regexp"
	"sync"
)

// Map holds a result for each key. Its zero value is empty.
type Map[T any] struct{ calls sync.Map }

// Get returns the result of the first compute that was given for key, waiting for it if need be.
func (m *Map[T]) Get(key string, compute func() (T, error)) (T, error) {
	call, _ := m.calls.LoadOrStore(key, sync.OnceValues(compute))
	return call.(func() (T, error))()
}

// Clear forgets every result.
func (m *Map[T]) Clear() { m.calls.Clear() }

// Regexp compiles a pattern when it is first used, since every command pays for what the program does as it starts.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
