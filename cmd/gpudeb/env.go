package main

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/urfave/cli/v2"
)

func envCommand() *cli.Command {
	return &cli.Command{
		Name:      "env",
		Usage:     "print one cell's toolchain settings",
		ArgsUsage: "[PACKAGE]",
		Description: `The settings follow from the suite's index: no toolkit or GPU need be present. They are those
that a build of the cell gets through debian/gpu.mk. With --template they are filled into a file of yours, such as a
preconfigured header, where they are written {{.GPU_CUDA_VERSION}} and so on.

Example:
   gpudeb env --suite trixie --variant cuda --format cmake`,
		Flags: append(targetFlags(),
			&cli.StringFlag{Name: "format", Value: "sh", Usage: "the `FORMAT`: " + strings.Join(gpu.Formats(), ", ")},
			&cli.StringFlag{Name: "template", Usage: "fill the settings into `FILE`", TakesFile: true},
			jsonFlag(),
		),
		Action: runEnv,
	}
}

func runEnv(c *cli.Context) error {
	render, err := envRenderer(c)
	if err != nil {
		return err
	}
	options, err := planOptions(c, screen.sink("env"))
	if err != nil {
		return err
	}
	pkg, err := plan.Load(c.Context, packageName(c), options)
	if err != nil {
		return err
	}
	toolchain, warnings, err := plan.Toolchain(c.Context, pkg, options)
	if err != nil {
		return err
	}
	printFindings(c.App.ErrWriter, warnings)
	text, err := render(toolchain)
	if err != nil {
		return err
	}
	return printData(text)
}

// envRenderer checks the flags that choose the output, before anything is fetched.
func envRenderer(c *cli.Context) (func(gpu.Toolchain) ([]byte, error), error) {
	format := strings.ToLower(c.String("format"))
	switch {
	case c.IsSet("template") && (c.IsSet("format") || c.Bool("json")),
		c.Bool("json") && c.IsSet("format") && format != "json":
		return nil, usageErrorf(c, "give only one of --format, --json and --template")
	case c.IsSet("template"):
		template, err := files.Read(files.Disk, c.String("template"), limits.Text)
		return func(t gpu.Toolchain) ([]byte, error) { return t.Fill(c.String("template"), template) }, err
	case c.Bool("json"):
		format = "json"
	case !slices.Contains(gpu.Formats(), format):
		return nil, usageErrorf(c, "unknown format %q; %s", format, suggest.Hint(format, gpu.Formats()))
	}
	return func(t gpu.Toolchain) ([]byte, error) { return t.Render(format) }, nil
}
