package quiltcli

import "github.com/urfave/cli/v2"

func init() {
	register(command{run: listFiles, takes: aPatch, needs: reading, find: anyPatch, paged: true, Command: &cli.Command{
		Name:        "files",
		Usage:       "list the files of the top patch, or of a named one",
		ArgsUsage:   "[-v] [-a] [-l] [--combine patch] [patch]",
		Description: example("files -a -l"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "a", Usage: "list the files of all applied patches"},
			&cli.BoolFlag{Name: "l", Usage: "put the patch's name before each file"},
			&cli.BoolFlag{Name: "v", Usage: "mark new files with +, and deleted ones with -"},
			&cli.StringFlag{Name: "combine", Usage: "start at this earlier `PATCH`; - stands for the first one"},
		},
	}})
}

func listFiles(c *call) (err error) {
	first := c.patch
	if from := c.Value("combine"); from == "-" || from == "" && c.Has("a") {
		first = c.stack.Series().Entries[0].Name
	} else if from != "" {
		first, err = anyPatch(c, from)
		if err != nil {
			return err
		}
	}
	names, err := c.span(first, c.patch)
	for _, patch := range names {
		if err := c.printFiles(patch); err != nil {
			return err
		}
	}
	return err
}

func (c *call) printFiles(patch string) error {
	files, err := c.stack.Files(patch)
	if err != nil {
		return err
	}
	if c.Has("v") && !c.Has("l") && (c.Has("a") || c.Has("combine")) {
		c.printData(patch + "\n")
	}
	for _, file := range files {
		switch {
		case c.Has("l") && c.Has("v"):
			file = "[" + patch + "] " + file
		case c.Has("l"):
			file = patch + " " + file
		case c.Has("v"):
			file = c.fileMark(patch, file) + " " + file
		}
		c.printData(file + "\n")
	}
	return nil
}

func (c *call) fileMark(patch, file string) string {
	before, _ := c.stack.Before(patch, file)
	after, _ := c.stack.After(patch, file)
	switch {
	case len(before.Content()) == 0 && len(after.Content()) > 0:
		return "+"
	case len(before.Content()) > 0 && len(after.Content()) == 0:
		return "-"
	}
	return " "
}
