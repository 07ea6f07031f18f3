package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/quiltcli"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"
)

func init() {
	addCommand(func() *cli.Command {
		return &cli.Command{
			Name:      "help",
			Category:  groupSetup,
			Usage:     "show a command's help, or write the manual's generated pages",
			ArgsUsage: "[COMMAND...]",
			Description: `Example:
   gpudeb help cache prune`,
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "man", Usage: "write a man page for each command into `DIR`", TakesFile: true},
				&cli.BoolFlag{Name: "markdown", Usage: "print all the help as one Markdown document", DisableDefaultText: true},
			},
			Action: runHelp,
		}
	})
}

func runHelp(c *cli.Context) error {
	page := programPage()
	for _, word := range c.Args().Slice() {
		var found bool
		if page, found = page.Command(word); !found {
			return unknownCommandError(c, page, word)
		}
	}
	switch {
	case c.IsSet("man"):
		return writeManPages(page, c.String("man"))
	case c.Bool("markdown"):
		fmt.Fprint(c.App.Writer, page.Reference())
	default:
		printHelp(c.App.Writer, page)
	}
	return nil
}

func printHelp(w io.Writer, page manual.Page) {
	width := 100
	if columns, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && columns > 0 {
		width = min(width, max(60, columns))
	}
	fmt.Fprint(w, page.Help(width))
}

func writeManPages(top manual.Page, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	version, date := programVersion()
	for _, page := range top.All() {
		if err := os.WriteFile(filepath.Join(dir, page.ManName()+".1"), []byte(page.Man(version, date)), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// programPage is the help of gpudeb and of all its commands.
func programPage() manual.Page { return describe("gpudeb", rootCommand()) }

// pageOf is the help of the command that is running.
func pageOf(c *cli.Context) manual.Page {
	page := programPage()
	for _, word := range strings.Fields(c.Command.HelpName)[1:] {
		page, _ = page.Command(word)
	}
	return page
}

func describe(name string, command *cli.Command) manual.Page {
	page := manual.Page{Name: name, Summary: command.Usage, Arguments: strings.TrimSpace(command.ArgsUsage), Description: command.Description}
	if quiltcli.Has(strings.TrimPrefix(name, "gpudeb ")) {
		page.Options = describeQuiltOptions(command.Name)
		return page
	}
	for _, flag := range command.VisibleFlags() {
		page.Options = append(page.Options, describeFlag(flag.(cli.DocGenerationFlag)))
	}
	if len(page.Options) > 0 && len(command.Subcommands) == 0 {
		page.Arguments = strings.TrimSpace("[OPTION...] " + page.Arguments)
	}
	for _, title := range []string{groupBackport, groupBuild, groupGPU, groupCI, groupStack, groupSetup, ""} {
		group := manual.Group{Title: cmp.Or(title, "Commands")}
		for _, sub := range command.Subcommands {
			if sub.Category == title && !sub.Hidden {
				group.Pages = append(group.Pages, describe(name+" "+sub.Name, sub))
			}
		}
		if len(group.Pages) > 0 {
			page.Groups = append(page.Groups, group)
		}
	}
	return page
}

// describeFlag follows urfave/cli, where the word in backquotes in a flag's usage names its value.
func describeFlag(flag cli.DocGenerationFlag) manual.Option {
	option := manual.Option{Help: strings.ReplaceAll(flag.GetUsage(), "`", "")}
	var shown []string
	for i, name := range flag.Names() {
		if len(name) == 1 {
			shown = slices.Insert(shown, 0, dashed(name))
		} else if i == 0 {
			shown = append(shown, dashed(name))
		}
		option.Names = append(option.Names, dashed(name))
	}
	option.Spelling = strings.Join(shown, ", ")
	if !flag.TakesValue() {
		return option
	}
	_, rest, _ := strings.Cut(flag.GetUsage(), "`")
	value, _, _ := strings.Cut(rest, "`")
	option.Value = cmp.Or(value, "VALUE")
	option.Spelling += " " + option.Value
	var notes []string
	if _, repeats := flag.(*cli.StringSliceFlag); repeats {
		notes = append(notes, "repeatable")
	}
	defaultText := strings.Trim(flag.GetDefaultText(), `"`)
	if variables := flag.GetEnvVars(); len(variables) > 0 {
		defaultText = "$" + variables[0]
	}
	if defaultText != "" && defaultText != "0" {
		notes = append(notes, "default: "+defaultText)
	}
	if len(notes) > 0 {
		option.Help += " (" + strings.Join(notes, "; ") + ")"
	}
	return option
}

func describeQuiltOptions(name string) []manual.Option {
	all := quiltcli.Commands()
	var options []manual.Option
	for _, o := range all[slices.IndexFunc(all, func(c *quiltcli.Command) bool { return c.Name == name })].Options {
		option := manual.Option{Spelling: o.Spelling(), Help: o.Help}
		option.Names = slices.DeleteFunc([]string{"-" + o.Short, "--" + o.Long}, func(name string) bool { return strings.Trim(name, "-") == "" })
		if !o.Optional {
			option.Value = o.Value
		}
		options = append(options, option)
	}
	return options
}
