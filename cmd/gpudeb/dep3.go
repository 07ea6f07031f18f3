package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/gpudeb/gpudeb/patches/dep3"
	"github.com/gpudeb/gpudeb/quilt"
	"github.com/gpudeb/gpudeb/source"
	"github.com/urfave/cli/v2"
)

func init() { addCommand(dep3Command) }

func dep3Command() *cli.Command {
	return &cli.Command{
		Name:      "dep3",
		Category:  groupBackport,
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
	editing := c.IsSet("set") || c.IsSet("add") || c.IsSet("unset")
	s, name, err := openPatch(c, !editing)
	if err != nil {
		return err
	}
	defer s.Close()
	text, err := s.Header(name)
	if err != nil {
		return err
	}
	header := dep3.Parse(text)
	if err := header.CheckLength(s.PatchFile(name)).Err(); err != nil {
		return err
	}
	if editing {
		if err := editHeader(c, s.PatchFile(name), header); err != nil {
			return err
		}
		if err := s.SetHeader(name, header.Bytes()); err != nil {
			return err
		}
		if err := s.Commit(); err != nil {
			return err
		}
	}
	return showHeader(c, name, header)
}

// openPatch opens the stack that has the patch. A file outside the series is opened as the patch of its own directory.
func openPatch(c *cli.Context, readOnly bool) (*quilt.Stack, string, error) {
	given := c.Args().First()
	dir, err := os.Getwd()
	if err != nil {
		return nil, "", err
	}
	options := quilt.Options{Patches: os.Getenv("QUILT_PATCHES"), ReadOnly: readOnly}
	root, debian := source.StackRoot(dir)
	if debian && options.Patches == "" {
		options = source.StackOptions(root, options)
	} else {
		root = quilt.FindRoot(dir, options)
	}
	s, err := quilt.Open(c.Context, root, options)
	if err != nil {
		return nil, "", err
	}
	name := s.Top()
	if given != "" {
		name, err = s.Find(given)
	} else if name == "" {
		err = usageErrorf(c, "no patch is applied, so name one")
	}
	if err == nil {
		return s, name, nil
	}
	s.Close()
	if info, statErr := os.Stat(given); statErr != nil || !info.Mode().IsRegular() {
		return nil, "", err
	}
	s, err = quilt.Open(c.Context, filepath.Dir(given), quilt.Options{Patches: ".", PC: ".gpudeb-no-stack", ReadOnly: readOnly})
	return s, filepath.Base(given), err
}

func editHeader(c *cli.Context, file string, header *dep3.Header) error {
	for _, name := range c.StringSlice("unset") {
		header.Delete(name)
	}
	for _, flag := range []string{"set", "add"} {
		for _, assignment := range c.StringSlice(flag) {
			at := strings.IndexAny(assignment, "=:")
			if at < 0 || strings.TrimSpace(assignment[at+1:]) == "" {
				return usageErrorf(c, "--%s %s: write FIELD=VALUE, or to remove a field --unset FIELD", flag, assignment)
			}
			name, value := assignment[:at], strings.TrimSpace(assignment[at+1:])
			if err := dep3.CheckName(name); err != nil {
				return usageErrorf(c, "%v", err)
			}
			if near := suggest.Nearest(name, dep3.Names()); near != "" && !dep3.Known(name) {
				printFindings(c.App.ErrWriter, finding.List{finding.Warnf("dep3-unknown-field", "%s is no field of DEP-3; did you mean %s?", name, near)})
			}
			switch field := (dep3.Field{Name: name}); {
			case flag == "add" && dep3.Known(name) && !dep3.Repeats(name) && header.Get(name) != "":
				return usageErrorf(c, "%s cannot repeat; use --set", name)
			case flag == "add":
				header.Add(name, value)
			case field.Is(dep3.Description) && !strings.Contains(value, "\n"):
				header.SetSummary(value)
			default:
				header.Set(name, value)
			}
			if _, err := control.OnlyFor(file, header); err != nil && strings.EqualFold(name, dep3.OnlyFor) {
				return err
			}
		}
	}
	return nil
}

func showHeader(c *cli.Context, name string, header *dep3.Header) error {
	if field := c.String("get"); field != "" {
		values := append([]string{}, header.All(field)...)
		err := show(c, values, func(w io.Writer) {
			for _, value := range values {
				fmt.Fprintln(w, value)
			}
		})
		if len(values) == 0 {
			return cmp.Or[error](err, errVerdict)
		}
		return err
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
			if fmt.Fprintf(w, "%s: %s\n", f.Name, f.Value); f.Misplaced {
				fmt.Fprintf(c.App.ErrWriter, "  (below \"---\", where other tools do not read it; gpudeb lint --fix moves it up)\n")
			}
		}
	})
}
