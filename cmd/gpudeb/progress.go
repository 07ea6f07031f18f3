package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/gpudeb/gpudeb/internal/redact"
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// display shows progress on stderr: a live line per job on a terminal, and elsewhere a line per step.
type display struct {
	mu       sync.Mutex
	spinners *mpb.Progress
	bars     []*mpb.Bar
}

// sink returns the progress sink of the job with the given name.
func (d *display) sink(job string) progress.Sink {
	var (
		mu      sync.Mutex
		current progress.Event
		began   time.Time
		appear  sync.Once
	)
	live := terminal.Is(os.Stderr)
	line := func(decor.Statistics) string {
		mu.Lock()
		defer mu.Unlock()
		text := terminal.Line(redact.Text(" " + job + ": " + current.Step))
		if current.Total > 0 {
			text += fmt.Sprintf(", %d%%", 100*current.Done/current.Total)
		}
		return fmt.Sprintf("%s (%s)", text, time.Since(began).Round(time.Second))
	}
	return func(event progress.Event) {
		mu.Lock()
		newStep := event.Step != current.Step
		current = event
		if newStep {
			began = time.Now()
		}
		mu.Unlock()
		if live {
			appear.Do(func() { d.addLine(line) })
		} else if newStep {
			fmt.Fprintf(terminal.Stderr(), "%s: %s\n", job, event.Step)
		}
	}
}

func (d *display) addLine(line decor.DecorFunc) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.spinners == nil {
		d.spinners = mpb.New(mpb.WithOutput(os.Stderr))
	}
	d.bars = append(d.bars, d.spinners.AddSpinner(0, mpb.BarWidth(1), mpb.AppendDecorators(decor.Any(line))))
}

// close takes the live lines off the terminal. Call it before printing results.
func (d *display) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.spinners == nil {
		return
	}
	for _, bar := range d.bars {
		bar.Abort(true)
	}
	d.spinners.Wait()
	d.spinners, d.bars = nil, nil
}
