package main

import (
	"io"

	"github.com/gpudeb/gpudeb/builder/report"
	"github.com/gpudeb/gpudeb/builder/result"
)

// printResults prints each cell's findings and log excerpt, and then the table of cells.
func printResults(w io.Writer, results []result.Result) {
	_, _ = w.Write(report.New(results).Text())
}
