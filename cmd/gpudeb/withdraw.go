package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/gpudeb/gpudeb/builder/repo"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/urfave/cli/v2"
)

func withdrawCommand() *cli.Command {
	return &cli.Command{
		Name:      "withdraw",
		Usage:     "take a package out of a repository of your builds",
		ArgsUsage: "SOURCE[=VERSION]",
		Description: `Takes a source package, and the binary packages that were built from it, out of a repository that
gpudeb build --repo filled. Without a VERSION it takes every version. The repository remembers the versions,
so that no later build gives them to other content.

Example:
   gpudeb withdraw saxpy=1.0-1~bpo12+2 --repo ~/backports`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "repo", Usage: "the apt repository `DIR`", TakesFile: true},
			&cli.StringSliceFlag{Name: "suite", Usage: "take it only out of `SUITE`", DefaultText: "all"},
			&cli.StringFlag{Name: "sign-key", Usage: "sign the repository with the OpenPGP key `KEY`"},
			jsonFlag(),
		},
		Action: runWithdraw,
	}
}

func runWithdraw(c *cli.Context) error {
	source, version, hasVersion := strings.Cut(c.Args().First(), "=")
	if c.NArg() != 1 || c.String("repo") == "" || hasVersion && version == "" {
		return usageErrorf(c, "give one SOURCE or SOURCE=VERSION, and --repo DIR")
	}
	var codenames []string
	for _, name := range listed(c, "suite") {
		suite, err := archive.LookupSuite(name)
		if err != nil {
			return err
		}
		codenames = append(codenames, suite.Codename)
	}
	repository := repo.Repository{Dir: c.String("repo"), Key: c.String("sign-key")}
	taken, err := repository.Withdraw(c.Context, source, version, codenames...)
	if err != nil {
		return err
	}
	return show(c, map[string][]repo.Package{"withdrawn": taken}, func(w io.Writer) {
		for _, p := range taken {
			fmt.Fprintf(w, "Withdrew %s %s (%s) from %s\n", p.Name, p.Version, p.Architecture, p.Suite)
		}
	})
}
