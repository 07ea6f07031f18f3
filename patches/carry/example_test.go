package carry_test

import (
	"fmt"
	"log"

	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/patches/carry"
)

func Example() {
	file := func(text string) *patches.Blob { return &patches.Blob{Data: []byte(text), Mode: 0o644} }
	change := patches.Change{Name: "Makefile", Old: file("CC = gcc\nPREFIX = /opt\n"), New: file("CC = gcc\nPREFIX = /usr\n")}
	release := patches.MapTree{"Makefile": file("CC = cc\nPREFIX = /opt\n")}
	result, err := carry.Onto([]patches.Change{change}, release, carry.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%t\n%s", result.State == carry.Clean, result.Changes[0].New.Data)
	// Output:
	// true
	// CC = cc
	// PREFIX = /usr
}
