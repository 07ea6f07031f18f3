package patches_test

import (
	"fmt"
	"log"

	"github.com/gpudeb/gpudeb/patches"
)

func Example() {
	hunks := patches.Diff([]byte("red\ngreen\nblue\n"), []byte("red\nlime\nblue\n"), patches.DiffOptions{Context: 3})
	patch, err := patches.Parse("lime.patch", append([]byte("--- a/colours\n+++ b/colours\n"), hunks...))
	if err != nil {
		log.Fatal(err)
	}
	tree := patches.MapTree{"colours": {Data: []byte("black\nred\ngreen\nblue\n"), Mode: 0o644}}
	result, err := patches.Apply(patch, tree, patches.Options{Strip: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Transcript(patches.TranscriptOptions{}), string(result.Changes[0].New.Data))
	// Output:
	// patching file colours
	// Hunk #1 succeeded at 2 (offset 1 line).
	// black
	// red
	// lime
	// blue
}
