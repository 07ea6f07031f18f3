package blame_test

import (
	"context"
	"fmt"

	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/quilt/blame"
)

func Example() {
	stack, _ := quilt.Open(context.Background(), "../../examples/saxpy", quilt.Options{Patches: "debian/patches", ReadOnly: true})
	defer stack.Close()
	_, _ = stack.Push(quilt.PushOptions{})
	annotation, _ := blame.Annotate(stack, "configure", stack.Top())
	for i, line := range annotation.Lines {
		if line.Patch != blame.Upstream {
			fmt.Println(i+1, annotation.Patches[line.Patch])
		}
	}
	// Output: 16 find-libdevice.patch
}

func ExampleGraph_Reduce() {
	graph := blame.Graph{Edges: []blame.Edge{{From: 0, To: 1}, {From: 0, To: 2}, {From: 0, To: 3}, {From: 1, To: 2}}}
	graph.Reduce()
	fmt.Println(graph.Edges)
	// Output: [{0 1 []} {0 3 []} {1 2 []}]
}
