package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/source/patchheader"
	"github.com/urfave/cli/v2"
)

func dep3Command() *cli.Command {
	return &cli.Command{
		Name:      "dep3",
		Usage:     "show or set the header fields of a patch",
		ArgsUsage: "[PATCH]",
		Description: `PATCH is a patch of the series, by default the top one, or any patch's file.
An edit changes only the lines of its field. Subject, From and Acked-by count as
Description, Author and Reviewed-by. A Description of one line replaces the
summary and keeps the long text.

Example:
  gpudeb dep3 find-libdevice.patch --set Forwarded=not-needed`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "get", Usage: "print only the values of `FIELD`; exit 1 if it has none"},
			&cli.StringSliceFlag{Name: "set", Usage: "give a field one value, as `FIELD=VALUE`"},
			&cli.StringSliceFlag{Name: "add", Usage: "give a field that may repeat one more value, as `FIELD=VALUE`"},
			&cli.StringSliceFlag{Name: "unset", Usage: "remove `FIELD`"},
			jsonFlag(),
		},
		Action: runDep3,
	}
}

func runDep3(c *cli.Context) error {
	if c.NArg() > 1 {
		return usageErrorf(c, "name at most one patch; to set a field, use --set FIELD=VALUE")
	}
	dir, dirError := os.Getwd()
	set, setError := assignments(c, "set")
	add, addError := assignments(c, "add")
	if err := cmp.Or(dirError, setError, addError); err != nil {
		return err
	}
	result, err := patchheader.Edit(c.Context, patchheader.Options{
		Dir: dir, PatchesDir: os.Getenv("QUILT_PATCHES"), Patch: c.Args().First(),
		Unset: c.StringSlice("unset"), Set: set, Add: add,
	})
	if err != nil {
		return err
	}
	printFindings(c.App.ErrWriter, result.Warnings)
	return showHeader(c, result.Patch, result.Header)
}

func assignments(c *cli.Context, flag string) (fields []dep3.Field, err error) {
	for _, given := range c.StringSlice(flag) {
		at := strings.IndexAny(given, "=:")
		if at < 0 || strings.TrimSpace(given[at+1:]) == "" {
			return nil, usageErrorf(c, "--%s %s: write FIELD=VALUE, or to remove a field --unset FIELD", flag, given)
		}
		fields = append(fields, dep3.Field{Name: given[:at], Value: strings.TrimSpace(given[at+1:])})
	}
	return fields, nil
}

func showHeader(c *cli.Context, name string, header *dep3.Header) error {
	if field := c.String("get"); field != "" {
		values := header.All(field)
		return showVerdict(c, values, len(values) > 0, func(w io.Writer) {
			for _, value := range values {
				fmt.Fprintln(w, value)
			}
		})
	}
	summary, long := header.Description()
	value := struct {
		Patch       string       `json:"patch"`
		Summary     string       `json:"summary"`
		Description string       `json:"description"`
		Forwarded   bool         `json:"forwarded"`
		Fields      []dep3.Field `json:"fields"`
	}{name, summary, long, header.IsForwarded(), append([]dep3.Field{}, header.Fields()...)}
	return show(c, value, func(w io.Writer) {
		if summary != "" {
			text := strings.ReplaceAll(strings.TrimSpace(summary+"\n"+long), "\n", "\n ")
			fmt.Fprintf(w, "%s: %s\n", dep3.Description, strings.ReplaceAll(text, "\n \n", "\n .\n"))
		}
		for _, f := range value.Fields {
			if f.Placeholder || f.Is(dep3.Description) {
				continue
			}
			fmt.Fprintf(w, "%s: %s\n", f.Name, f.Value)
			if f.Misplaced {
				fmt.Fprintln(c.App.ErrWriter, `  (below "---", where other tools do not read it; gpudeb lint --fix moves it up)`)
			}
		}
	})
}
