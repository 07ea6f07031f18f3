// This program uses gpudeb's libraries from another module: client TREE MIRROR CACHE.
// It pushes a tree's patches, plans the tree for bookworm, and prints what gpudeb finds wrong.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/progress"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
)

func main() {
	ctx, tree, mirror, cache := context.Background(), os.Args[1], os.Args[2], os.Args[3]
	err := push(ctx, tree)
	if err == nil {
		err = planTree(ctx, tree, archive.Options{Mirror: mirror, CacheDir: cache})
	}
	verdict, failure := finding.Split(err)
	if failure != nil {
		log.Fatal(failure)
	}
	show(verdict)
}

func push(ctx context.Context, tree string) error {
	stack, err := source.OpenStack(ctx, tree, quilt.Options{})
	if err != nil {
		return err
	}
	defer stack.Close()
	all, err := source.PushAll(stack)
	if err != nil {
		return err
	}
	for _, pushed := range all {
		fmt.Println("pushed", pushed.Entry.Name)
	}
	return stack.Commit()
}

func planTree(ctx context.Context, tree string, options archive.Options) error {
	options.Progress = func(e progress.Event) { fmt.Fprintln(os.Stderr, e.Step) }
	client, err := archive.New(ctx, options)
	if err != nil {
		return err
	}
	planning := plan.Options{Archive: client, CacheDir: options.CacheDir, Suites: []string{"bookworm"}}
	work, err := plan.Open(ctx, tree, planning)
	if err != nil {
		return err
	}
	for _, cell := range work.Cells {
		fmt.Println(cell.ID, cell.Version, cell.Buildable)
		show(cell.Findings)
	}
	return nil
}

func show(findings finding.List) {
	for _, f := range findings {
		fmt.Printf("%s %s at %s:%d\n", f.Severity, f.Tag, f.File, f.Line)
	}
}
