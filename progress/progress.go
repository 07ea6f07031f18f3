// Package progress lets the libraries say what they are doing without printing.
package progress

import "fmt"

// Event is the current state of a long job.
type Event struct {
	// Step says what is being done, such as "installing 212 packages".
	Step string
	// Done and Total measure the step in any one unit. Total is 0 where it cannot be measured.
	Done, Total int64
}

// Sink receives events, possibly from several goroutines. A nil Sink discards them.
type Sink func(Event)

// Stepf reports that a step begins.
func (s Sink) Stepf(format string, args ...any) {
	s.Advance(fmt.Sprintf(format, args...), 0, 0)
}

// Advance reports how far a step has come.
func (s Sink) Advance(step string, done, total int64) {
	if s != nil {
		s(Event{Step: step, Done: done, Total: total})
	}
}
