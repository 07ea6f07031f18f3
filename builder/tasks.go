package builder

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/builder/result"
)

// Task is a cell that is planned only when its turn comes, since it may need what earlier ones have built.
type Task struct {
	// Name is given to Options.Progress.
	Name string
	// After has the places in the list of the earlier tasks that must be built first.
	After []int
	Plan  func(context.Context) (*plan.Job, error)
}

// Run builds tasks in their order, as many side by side as the options and their needs allow. A task that fails stops
// only those that come after it, which are result.Blocked. A task that gave no job has a result without names.
func Run(ctx context.Context, tasks []Task, options Options) ([]result.Result, error) {
	options.Backend, options.Jobs = cmp.Or(options.Backend, backend.Layered), max(1, options.Jobs)
	type outcome struct {
		task   int
		result result.Result
	}
	results, started := make([]result.Result, len(tasks)), make([]bool, len(tasks))
	done, running := make(chan outcome), 0
	for {
		ready := readyTasks(tasks, started, results)
		if ctx.Err() != nil {
			ready = nil
		}
		ready = ready[:min(len(ready), options.Jobs-running)]
		running += len(ready)
		if running == 0 {
			return results, ctx.Err()
		}
		for _, i := range ready {
			started[i] = true
			build := cellBuild{Options: options, cpus: (runtime.GOMAXPROCS(0) + running - 1) / running}
			if options.Progress != nil {
				build.sink = options.Progress(tasks[i].Name)
			}
			go func() { done <- outcome{i, build.runTask(ctx, tasks[i])} }()
		}
		finished := <-done
		results[finished.task] = finished.result
		running--
	}
}

// readyTasks lists the tasks that can start. It gives those that never will their result.
func readyTasks(tasks []Task, started []bool, results []result.Result) (ready []int) {
	isPending := func(i int) bool { return results[i].Status == "" }
	hasFailed := func(i int) bool { return !isPending(i) && !results[i].OK() }
	for i, task := range tasks {
		switch {
		case started[i]:
		case slices.ContainsFunc(task.After, hasFailed):
			results[i] = result.New("")
			results[i].Status = result.Blocked
		case !slices.ContainsFunc(task.After, isPending):
			ready = append(ready, i)
		}
	}
	return ready
}

func (b *cellBuild) runTask(ctx context.Context, task Task) result.Result {
	job, err := task.Plan(ctx)
	b.job, b.result = job, result.New("")
	if err == nil {
		err = b.run(ctx)
	}
	b.settle(err)
	return b.result
}
