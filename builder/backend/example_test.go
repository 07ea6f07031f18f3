package backend_test

import (
	"fmt"

	"github.com/gpudeb/gpudeb/builder/backend"
)

func ExampleNamed() {
	_, err := backend.Named("sbuld")
	fmt.Println(err)
	// Output: unknown backend "sbuld"; did you mean sbuild?
}
