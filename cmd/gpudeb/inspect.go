package main

import (
	"fmt"
	"io"

	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/devicecode"
	"github.com/gpudeb/gpudeb/gpu/transition"
	"github.com/urfave/cli/v2"
)

func inspectCommand() *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "show the device code in packages and binaries, and which GPUs run it",
		ArgsUsage: "FILE|NAME/SUITE...",
		Description: `Reads .debs, programs, shared and static libraries, loose .ptx, .cubin, .fatbin
and .hsaco files, wheels, and directories of these. NAME/SUITE fetches the
packages of a source in the archive, or one binary package. No toolkit or GPU
is needed.

With --gpu, the exit status says whether everything runs on that GPU.
With --since, it says whether every GPU that ran the older build still runs.

Example:
   gpudeb inspect --gpu sm_90 libgloo-cuda-0_*.deb
   gpudeb inspect --since gloo-cuda/trixie out/bookworm/cuda`,
		Flags: append(flagsNamed(targetFlags(), "arch", "mirror", "extra-repository-key", "refresh", "offline"),
			&cli.StringSliceFlag{Name: "gpu", Usage: "fail unless the code runs on `GPU`, such as sm_90 or gfx90a"},
			&cli.StringSliceFlag{Name: "since", TakesFile: true,
				Usage: "fail if a GPU was lost since the build in `OLD`: a file, a directory or NAME/SUITE"},
			jsonFlag(),
		),
		Action: runInspect,
	}
}

// inspected is a report, and how each GPU that was asked about runs all of it.
type inspected struct {
	devicecode.Report
	GPUs map[string]gpu.Fit `json:"gpus"`
}

func runInspect(c *cli.Context) error {
	if !c.Args().Present() {
		return usageErrorf(c, "name a package or a binary to inspect")
	}
	var gpus []string
	for _, word := range c.StringSlice("gpu") {
		name, err := gpu.ParseGPU(word)
		if err != nil {
			return usageErrorf(c, "--gpu: %v", err)
		}
		gpus = append(gpus, name)
	}
	sink := screen.sink("inspect")
	inspector := transition.Inspector{Progress: sink, Archive: func() (*archive.Client, error) {
		origin, err := originOptions(c, sink)
		return origin.Archive, err
	}}
	report, err := inspector.Inspect(c.Context, c.Args().Slice(), c.StringSlice("since"))
	if err != nil {
		return err
	}
	result := inspected{report, map[string]gpu.Fit{}}
	for _, name := range gpus {
		result.GPUs[name], result.Findings = report.Fit(name), append(result.Findings, report.Check(name)...)
	}
	return showVerdict(c, result, !result.Findings.HasErrors(), func(w io.Writer) { printInspected(w, result, gpus) })
}

func printInspected(w io.Writer, result inspected, gpus []string) {
	for _, file := range result.Files {
		printDeviceCode(w, file)
	}
	if len(result.Files) == 0 && len(result.Findings) == 0 {
		fmt.Fprintln(w, "no device code")
	}
	printFindings(w, result.Findings)
	for _, name := range gpus {
		fmt.Fprintf(w, "%s: %s\n", name, [...]string{"does not run", "runs through PTX", "runs natively"}[result.GPUs[name]])
	}
}

func printDeviceCode(w io.Writer, file devicecode.File) {
	if len(file.Runs) == 0 {
		fmt.Fprintf(w, "%s: no device code\n", file.Name())
		return
	}
	byFit := map[gpu.Fit][]string{}
	for _, name := range file.GPUs() {
		byFit[file.Runs[name]] = append(byFit[file.Runs[name]], name)
	}
	fmt.Fprintln(w, file.Name())
	printDetail(w, "machine code", file.Code...)
	printDetail(w, "PTX", file.PTX...)
	printDetail(w, "built with", file.BuiltWith)
	printDetail(w, "runs natively", byFit[gpu.Native]...)
	printDetail(w, "runs through PTX", byFit[gpu.ThroughPTX]...)
	printDetail(w, "does not run", byFit[gpu.NoFit]...)
}
