package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/gpudeb/gpudeb/progress"
	"golang.org/x/term"
)

// screen is the program's one display.
var screen display

// clearing takes the live lines off the screen before it writes a result or a message.
type clearing struct{ io.Writer }

func (c clearing) Write(text []byte) (int, error) {
	screen.close()
	return c.Writer.Write(text)
}

// display shows progress on stderr: a live line per job on a terminal, and elsewhere a line per step.
type display struct {
	plain bool // there are no live lines, since other text is printed meanwhile

	mu    sync.Mutex
	jobs  []*jobState // those with a live line
	drawn int         // how many lines are on the screen
	timer *time.Timer // of the next redraw
}

type jobState struct {
	name  string
	event progress.Event
	began time.Time // of the event's step
}

// sink returns the progress sink of one job, such as "plan" or a cell. Nothing is shown until the job reports.
func (d *display) sink(name string) progress.Sink {
	job, live := &jobState{name: name}, terminal.Is(os.Stderr) && !d.plain
	appeared := false // a job appears once, so that a late event cannot draw over a shell or the results
	return func(event progress.Event) {
		d.mu.Lock()
		defer d.mu.Unlock()
		newStep := event.Step != job.event.Step
		job.event = event
		if newStep {
			job.began = time.Now()
		}
		if newStep && !live {
			fmt.Fprintf(terminal.Stderr(), "%s: %s\n", name, event.Step)
		}
		if live && !appeared {
			d.jobs, appeared = append(d.jobs, job), true
			d.draw()
		}
	}
}

// draw replaces the live lines, and does so again shortly for as long as there are any. The caller holds d.mu.
func (d *display) draw() {
	// Without wrapping, the terminal cuts a long line off, so each takes one row.
	const upOneRow, eraseBelow, noWrapping, wrapping = "\x1b[A", "\x1b[J", "\x1b[?7l", "\x1b[?7h"
	shown := d.jobs
	if _, rows, err := term.GetSize(int(os.Stderr.Fd())); err == nil && rows > 1 {
		shown = shown[max(0, len(shown)-(rows-1)):]
	}
	text := "\r" + strings.Repeat(upOneRow, d.drawn) + eraseBelow + noWrapping
	for _, job := range shown {
		text += job.line() + "\n"
	}
	fmt.Fprint(os.Stderr, text+wrapping)
	d.drawn = len(shown)
	if d.timer != nil {
		d.timer.Stop()
	}
	if len(shown) > 0 {
		d.timer = time.AfterFunc(150*time.Millisecond, d.redraw)
	}
}

func (d *display) redraw() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.jobs != nil {
		d.draw()
	}
}

func (j *jobState) line() string {
	text := terminal.Line(terminal.Message(j.name + ": " + j.event.Step))
	if j.event.Total > 0 {
		text += fmt.Sprintf(", %d%%", 100*j.event.Done/j.event.Total)
	}
	return text + " (" + time.Since(j.began).Round(time.Second).String() + ")"
}

// close takes the live lines off the terminal.
func (d *display) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.jobs != nil {
		d.jobs = nil
		d.draw()
	}
}
