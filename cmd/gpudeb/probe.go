package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/probe"
	"github.com/urfave/cli/v2"
)

func probeCommand() *cli.Command {
	return &cli.Command{
		Name:  "probe",
		Usage: "list the toolkits, drivers and GPUs on this machine",
		Description: `Finds CUDA in Debian's, NVIDIA's and conda's layouts, cuDNN, NCCL, HIP, OpenCL
drivers and GPUs, and warns of parts that do not fit each other. Plans and
builds never depend on any of this.

Example:
   gpudeb probe --root /srv/chroot/trixie`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "root", Usage: "examine the system or the toolkit in `DIR` instead", TakesFile: true},
			jsonFlag(),
		},
		Action: runProbe,
	}
}

func runProbe(c *cli.Context) error {
	if c.Args().Present() {
		return usageErrorf(c, "probe takes no argument; to examine a directory: gpudeb probe --root %s",
			c.Args().First())
	}
	var result probe.Result
	var err error
	if c.IsSet("root") {
		result, err = probe.Root(c.String("root"))
	} else {
		result, err = probe.Machine(c.Context)
	}
	if err != nil {
		return err
	}
	return show(c, result, func(w io.Writer) {
		printToolkits(w, result)
		printDevices(w, result)
		printFindings(w, result.Findings)
	})
}

func printToolkits(w io.Writer, result probe.Result) {
	for _, cuda := range result.CUDA {
		fmt.Fprintf(w, "CUDA %s in %s (%s layout)\n",
			cmp.Or(cuda.Release.String(), "of unknown release"), cuda.Root, cuda.Layout)
		printDetail(w, "nvcc", cuda.NVCC)
		printDetail(w, "headers", cuda.Include)
		printDetail(w, "libdevice", cuda.Libdevice...)
		printDetail(w, "host compiler", cuda.HostCompiler)
	}
	printIfNone(w, "CUDA", len(result.CUDA))
	for _, library := range result.CuDNN {
		fmt.Fprintf(w, "cuDNN %s in %s\n", library.Version, library.Header)
	}
	for _, library := range result.NCCL {
		fmt.Fprintf(w, "NCCL %s in %s\n", library.Version, library.Header)
	}
	for _, hip := range result.HIP {
		fmt.Fprintf(w, "HIP %s in %s (%s layout)\n", hip.Release, hip.Root, hip.Layout)
		printDetail(w, "hipcc", hip.HIPCC)
		printDetail(w, "platform", hip.Platform, "("+hip.Macro+")")
		printDetail(w, "headers for", hip.Platforms...)
	}
	printIfNone(w, "HIP", len(result.HIP))
	opencl := result.OpenCL
	if opencl.Loader+opencl.Include == "" && len(opencl.Drivers) == 0 {
		printIfNone(w, "OpenCL", 0)
		return
	}
	fmt.Fprintln(w, "OpenCL")
	printDetail(w, "loader", opencl.Loader)
	printDetail(w, "headers", opencl.Include)
	for _, driver := range opencl.Drivers {
		printDetail(w, "driver", driver.Name, cmp.Or(driver.Path, "(missing)"))
	}
}

func printDevices(w io.Writer, result probe.Result) {
	for _, device := range result.GPUs {
		fmt.Fprintf(w, "GPU %s (%s)\n", device.Bus, device.Vendor)
		printDetail(w, "name", device.Name)
		printDetail(w, "target", device.Target)
	}
	printIfNone(w, "GPU", len(result.GPUs))
	if result.Driver.Version != "" {
		fmt.Fprintf(w, "NVIDIA driver %s\n", result.Driver.Version)
		printDetail(w, "runs CUDA up to", result.Driver.CUDA.String())
	}
}

func printIfNone(w io.Writer, what string, count int) {
	if count == 0 {
		fmt.Fprintf(w, "no %s\n", what)
	}
}

// printDetail prints an indented line under a heading, if there is anything to say.
func printDetail(w io.Writer, label string, words ...string) {
	if text := strings.Join(words, " "); text != "" {
		fmt.Fprintf(w, "  %-18s%s\n", label, text)
	}
}
