package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/builder/backend"
	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/gpudeb/gpudeb/control"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/urfave/cli/v2"
)

// operands lists what a command's arguments can be, where its usage line says that they are not files.
func operands(ctx context.Context, command *cli.Command) []string {
	words := strings.Fields(strings.ToLower(command.ArgsUsage))
	if len(words) == 0 {
		return nil
	}
	last := words[len(words)-1]
	choices := strings.Split(strings.Trim(last, "[]."), "|")
	switch {
	case command.Name == "push":
		return patchNames(ctx, "unapplied")
	case command.Name == "pop":
		return patchNames(ctx, "applied")
	case slices.Contains(choices, "patch") && last != "patch]": // not the value in [-P patch]
		return patchNames(ctx, "series")
	case last == strings.Join(choices, "|") && len(choices) > 1:
		return choices
	}
	return nil
}

// optionValues lists what an option's value can be, or nothing if it is a file or free text.
func optionValues(ctx context.Context, command *cli.Command, option string, args []string) []string {
	switch value := strings.ToUpper(manual.ValueName(flagNamed(command, option))); {
	case value == "PATCH":
		return patchNames(ctx, "series")
	case value == "SUITE":
		return archive.SuiteNames()
	case value == "VARIANT":
		return variantNames(args)
	case value == "GPU":
		return gpu.AllGPUs()
	case option == "--backend":
		return backend.Names()
	case option == "--format" && command.Name == "env":
		return gpu.Formats()
	}
	return nil
}

// patchNames runs one of the commands that list patches, which heed the user's quiltrc. It gives up on a locked tree.
func patchNames(ctx context.Context, command string) []string {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	list := exec.CommandContext(ctx, self, command)
	list.Args[0] = "gpudeb"
	output, _ := list.Output()
	var names []string
	for line := range strings.Lines(string(output)) {
		// Under QUILT_PATCHES_PREFIX the names are paths, but people type them bare.
		name := strings.TrimSuffix(line, "\n")
		names = append(names, strings.TrimPrefix(strings.TrimLeft(name, "./"), "debian/patches/"))
	}
	return names
}

// variantNames reads debian/variants in the tree that the arguments name, or else here.
func variantNames(args []string) []string {
	names := []string{control.Base}
	for _, dir := range append(slices.Clip(args), ".") {
		text, err := os.ReadFile(filepath.Join(dir, "debian/variants"))
		if err != nil {
			continue
		}
		if file, err := deb822.Parse("debian/variants", text); err == nil {
			for _, paragraph := range file.Paragraphs {
				names = append(names, paragraph.Get("Variant"))
			}
		}
		break
	}
	return lists.Distinct(names)
}
