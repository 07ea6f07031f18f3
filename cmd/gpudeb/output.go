package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/terminal"
	"github.com/urfave/cli/v2"
)

func jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: "print the result as JSON"}
}

// show prints value as JSON under --json, and otherwise lets text print the same value.
func show(c *cli.Context, value any, text func(w io.Writer)) error {
	if !c.Bool("json") {
		text(c.App.Writer)
		return nil
	}
	encoder := json.NewEncoder(c.App.Writer)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// showVerdict is show for a result that may be a verdict against the input.
func showVerdict(c *cli.Context, value any, ok bool, text func(w io.Writer)) error {
	err := show(c, value, text)
	return cmp.Or(err, verdict(ok, false))
}

// printData prints bytes that another program may read, such as a script. Unlike c.App.Writer, it leaves control
// characters as they are unless standard output is a terminal.
func printData(data []byte) error {
	screen.close()
	_, err := os.Stdout.WriteString(terminal.Data(string(data)))
	return err
}

func printFindings(w io.Writer, findings finding.List) {
	for _, f := range findings {
		fmt.Fprintln(w, terminal.Message(f.Labelled()))
	}
}

// printTable aligns the tab-separated columns that rows writes.
func printTable(w io.Writer, rows func(w io.Writer)) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	rows(table)
	_ = table.Flush()
}

// cacheDir is $XDG_CACHE_HOME/gpudeb.
func cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "gpudeb"), err
}
