package quiltcli

var markOption = Option{Short: "v", Help: "mark applied patches with +, and the top one with ="}

func init() {
	register(&Command{
		Name:     "series",
		Synopsis: "[--color[=always|auto|never]] [-v]",
		Summary:  "list all patches in order",
		Example:  "series -v",
		Options:  []Option{markOption, colorOption},
		paged:    true,
		run:      series,
	})
	register(&Command{
		Name:     "patches",
		Synopsis: "[-v] [--color[=always|auto|never]] {file} [files...]",
		Summary:  "list the patches that change any of the files",
		Example:  "patches Makefile",
		Options:  []Option{markOption, colorOption},
		paged:    true,
		run:      patchesOf,
	})
}

func series(c *call) error {
	if len(c.args) > 0 {
		return errUsage
	}
	s, err := c.open(reading)
	if err != nil {
		return err
	}
	return c.printMarked(s.Series().Names())
}

func patchesOf(c *call) error {
	if len(c.args) == 0 {
		return errUsage
	}
	s, err := c.open(reading)
	if err != nil {
		return err
	}
	names, err := s.Touching(c.filesFromRoot())
	if err != nil {
		return err
	}
	return c.printMarked(names)
}

// printMarked lists patches with their state in colour, and under -v as a mark.
func (c *call) printMarked(names []string) error {
	colors, err := c.palette()
	if err != nil {
		return err
	}
	if colors == nil && !c.has("v") {
		c.printPatches(names...)
		return nil
	}
	isApplied := make(map[string]bool, len(c.stack.Applied()))
	for _, name := range c.stack.Applied() {
		isApplied[name] = true
	}
	for _, name := range names {
		mark, color := "  ", "series_una"
		if name == c.stack.Top() {
			mark, color = "= ", "series_top"
		} else if isApplied[name] {
			mark, color = "+ ", "series_app"
		}
		if !c.has("v") {
			mark = ""
		}
		c.printf("%s\n", colors.paint(color, mark+c.stack.Label(name)))
	}
	return nil
}
