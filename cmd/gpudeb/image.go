package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/gpudeb/gpudeb/builder"
	"github.com/gpudeb/gpudeb/builder/layers"
	"github.com/gpudeb/gpudeb/builder/report"
	"github.com/gpudeb/gpudeb/builder/trial"
	"github.com/urfave/cli/v2"
)

func imageCommand() *cli.Command {
	return &cli.Command{
		Name:      "image",
		Usage:     "write a cell's build system, or its test systems, as an OCI image",
		ArgsUsage: "[PACKAGE | --test DIR]",
		Description: `image installs what one cell needs to be built, and writes that system to a registry or a file. Another
machine takes its layers with --layers and installs nothing. It is also an ordinary container image, with gpudeb in it.

With --test, the image has the systems in which the built cell in DIR is tested. A container of it runs the
autopkgtests, and gpudeb test --layers needs no network with it.

A registry gets the credentials that docker login stored, or those in the file that REGISTRY_AUTH_FILE names.

Example:
   gpudeb image gpu-burn/trixie --suite bookworm --to registry.example.org/team/gpu-burn:bookworm`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "to",
				Usage: "write the image to `IMAGE`: HOST/NAME:TAG, or a file ending in .tar"},
			&cli.BoolFlag{Name: "test", Usage: "write the test systems of the built cell in DIR"},
			skipFlag("skip"),
		}, targetFlags(), []cli.Flag{
			&cli.StringFlag{Name: "orig", TakesFile: true, Usage: "the upstream tarball, or its directory, is `PATH`"},
			&cli.BoolFlag{Name: "ccache", Usage: "include the layer that build --ccache needs"},
			licenceFlag(), layersFlag(), jsonFlag(),
		}),
		Action: runImage,
	}
}

// layersFlag names images to take layers from. layerCache reads it.
func layersFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "layers",
		Usage: "take matching layers from `IMAGE`, which gpudeb image wrote: HOST/NAME:TAG, or a file ending in .tar"}
}

func runImage(c *cli.Context) error {
	if !c.IsSet("to") {
		return usageErrorf(c, "say with --to where the image goes")
	}
	if err := layers.CheckImageName(c.String("to")); err != nil {
		return usageErrorf(c, "--to: %v", err)
	}
	write := writeBuildImage
	if c.Bool("test") {
		write = writeTestImage
	}
	written, err := write(c)
	if err != nil {
		return err
	}
	printFindings(c.App.ErrWriter, written.Findings)
	return show(c, written, func(w io.Writer) {
		size := humanize.Bytes(uint64(written.Size))
		fmt.Fprintf(w, "Wrote %s (%s), with the digest %s\n", written.To, size, written.Digest)
	})
}

func writeTestImage(c *cli.Context) (none layers.WrittenImage, err error) {
	if c.NArg() != 1 {
		return none, usageErrorf(c, "name the one directory that holds the built cell")
	}
	found, err := report.Collect(c.Args().Slice(), nil)
	err = cmp.Or(err, found.Findings.Err())
	if err != nil {
		return none, err
	}
	if len(found.Cells) != 1 {
		return none, usageErrorf(c, "an image holds one cell, and these are %d; name one, such as %s",
			len(found.Cells), found.Cells[0].Dir)
	}
	options, err := testOptions(c, "skip", "timeout")
	if err != nil {
		return none, err
	}
	return trial.WriteImage(c.Context, found.Cells[0].Dir, c.String("to"), options)
}

func writeBuildImage(c *cli.Context) (none layers.WrittenImage, err error) {
	where, err := layerCache(c)
	if err != nil {
		return none, err
	}
	work, err := makePlan(c)
	if err != nil {
		return none, err
	}
	if len(work.Jobs) != 1 {
		return none, usageErrorf(c, "an image holds one cell, and these are %d; choose with --suite and --variant",
			len(work.Jobs))
	}
	return builder.WriteImage(c.Context, work.Jobs[0], c.String("to"), builder.Options{
		Cache: where, Ccache: c.Bool("ccache"), AcceptLicences: listed(c, "accept-licence"), Progress: screen.sink,
	})
}
