package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/builder/chain"
	"github.com/gpudeb/gpudeb/builder/pipeline"
	"github.com/gpudeb/gpudeb/builder/plan"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/urfave/cli/v2"
)

func ciCommand() *cli.Command {
	return &cli.Command{
		Name:      "ci",
		Usage:     "write a pipeline that builds each cell in a job of its own",
		ArgsUsage: "gitlab|github",
		Description: `The pipeline lints, freezes a plan, builds the cells side by side, and merges their results.

Example:
   gpudeb ci gitlab --suite bookworm --suite trixie -o debian/salsa-ci.yml`,
		Subcommands: []*cli.Command{
			engineCommand(pipeline.GitLab, "a pipeline for GitLab CI, which Salsa runs", "debian/salsa-ci.yml"),
			engineCommand(pipeline.GitHub, "a workflow for GitHub Actions", ".github/workflows/gpudeb.yml"),
		},
	}
}

func engineCommand(engine pipeline.Engine, product, file string) *cli.Command {
	return &cli.Command{
		Name:      string(engine),
		Usage:     "write " + product,
		ArgsUsage: "[PACKAGE]",
		Description: fmt.Sprintf(`Run it at the root of the repository: the jobs get PACKAGE and the options as given.
Each cell is built in a container of its suite. Unless the image has gpudeb, the jobs install it from --deb,
or from the URL or path in the CI variable GPUDEB_DEB.

Example:
   gpudeb ci %s --suite bookworm --suite trixie -o %s`, engine, file),
		Flags: append(without(cellFlags(), "output", "repo", "build-number", "ref"),
			&cli.StringFlag{Name: "file", Aliases: []string{"o"}, TakesFile: true,
				Usage: "write to `FILE`", DefaultText: "stdout"},
			&cli.StringFlag{Name: "image", Value: pipeline.DefaultImage,
				Usage: "run the jobs in the container `IMAGE`, or with none on the runner itself"},
			&cli.StringFlag{Name: "deb", Usage: "install gpudeb from the .deb at `URL`, or at a path in the repository"},
			&cli.StringSliceFlag{Name: "before",
				Usage: "run the shell `COMMAND` before planning and building, as to fetch the orig tarball"},
			&cli.StringFlag{Name: "backend", Value: backend.Host.String(),
				Usage: "build in `PLACE`: host (the job's container), or on a privileged runner sandbox or sbuild"},
			&cli.StringFlag{Name: "build-options", Usage: "the `WORDS` of DEB_BUILD_OPTIONS, such as nocheck"},
			&cli.BoolFlag{Name: "ccache", Usage: "keep compiler output in the engine's cache"},
			&cli.StringSliceFlag{Name: "tag", Usage: "run the jobs on the runners that have the tag or label `TAG`"},
			&cli.BoolFlag{Name: "test", Usage: "add a job that tests each cell, which needs a privileged runner"},
			&cli.StringSliceFlag{Name: "gpu-tag",
				Usage: "test the GPU cells on the runners with the tag `[VENDOR=]TAG`; implies --test"},
			&cli.StringFlag{Name: "route", TakesFile: true,
				Usage: "write a job for each step in `FILE`, from backport --dry-run --json"},
			licenceFlag(), allowFlag(), layersFlag()),
		Action: func(c *cli.Context) error { return runCI(c, engine) },
	}
}

// without returns the flags that have none of the names.
func without(flags []cli.Flag, names ...string) []cli.Flag {
	return slices.DeleteFunc(flags, func(flag cli.Flag) bool { return slices.Contains(names, flag.Names()[0]) })
}

func runCI(c *cli.Context, engine pipeline.Engine) error {
	place, err := backend.Named(c.String("backend"))
	if err != nil {
		return usageErrorf(c, "%v", err)
	}
	inputs := passOn(c, "arch", "mirror", "extra-repository", "extra-repository-key", "extra-package")
	testArgs := append(passOn(c, "accept-licence"), inputs...)
	inputs = append(inputs, passOn(c, "orig")...)
	options := pipeline.Options{
		Package: c.Args().First(), Tags: c.StringSlice("tag"), Backend: place,
		PlanArgs:  append(passOn(c, "variant", "profile", "official", "counter"), inputs...),
		BuildArgs: append(passOn(c, "build-options", "ccache", "accept-licence", "allow", "layers"), inputs...),
		Test:      c.Bool("test"), GPUTags: c.StringSlice("gpu-tag"), TestArgs: testArgs,
		Image: c.String("image"), Deb: c.String("deb"), Before: c.StringSlice("before"),
	}
	if err := options.Check(); err != nil {
		return err
	}
	if c.IsSet("route") {
		return writeRoutePipeline(c, engine, options)
	}
	work, err := makePlan(c)
	if err != nil {
		return err
	}
	options.Lint = work.Package.Tree != ""
	text, err := pipeline.Write(engine, &work.Plan, options)
	if err != nil {
		return err
	}
	printFindings(c.App.ErrWriter, pipeline.Check(engine, &work.Plan, options))
	return writeOrPrint(c.String("file"), text)
}

func writeRoutePipeline(c *cli.Context, engine pipeline.Engine, options pipeline.Options) error {
	decided := append(c.Args().Slice(), passOn(c, "suite", "variant", "profile", "official", "counter", "backports")...)
	if len(decided) > 0 {
		return usageErrorf(c, "--route has decided what to build; give %s to gpudeb backport", decided[0])
	}
	route, err := chain.Read(c.String("route"))
	if err != nil {
		return err
	}
	text, err := pipeline.WriteRoute(engine, route, options)
	if err != nil {
		return err
	}
	printFindings(c.App.ErrWriter, pipeline.Check(engine, &plan.Plan{Architecture: route.Architecture}, options))
	return writeOrPrint(c.String("file"), text)
}

// passOn returns those of the named flags that were given, as arguments.
func passOn(c *cli.Context, names ...string) []string {
	var args []string
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !c.IsSet(name) }) {
		values := []string{fmt.Sprint(c.Value(name))}
		if several, ok := c.Value(name).(cli.StringSlice); ok {
			values = several.Value()
		}
		for _, value := range values {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}

func writeOrPrint(path string, text []byte) error {
	if path == "" || path == "-" {
		return printData(text)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if old, err := os.ReadFile(path); err == nil && len(old) > 0 && !pipeline.IsGenerated(old) {
		return finding.Errorf("not-generated", "gpudeb ci did not write this file, and will not replace it").At(path, 0).
			Remedyf("move it away, or write to another file and include that one")
	}
	return os.WriteFile(path, text, 0o666)
}
