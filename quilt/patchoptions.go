package quilt

import (
	"slices"
	"strconv"

	"github.com/gpudeb/gpudeb/internal/getopt"
	"github.com/gpudeb/gpudeb/patches"
)

// patchOptions adds the entry's options to base.
func (e Entry) patchOptions(base patches.Options) patches.Options {
	base.Strip, base.Reverse = 1, false
	options, _ := ParsePatchOptions(e.Options, base)
	return options
}

// gnuPatchOptions are the options of GNU patch that are followed, those that change nothing here, and the other short
// ones that take a value, so that the value is not read as more options.
var gnuPatchOptions = []string{
	"p|strip:", "F|fuzz:", "R|reverse", "E|remove-empty-files", "l|ignore-whitespace", "binary", "reject-format:",
	"unified-reject-files", "f|force", "t|batch", "N|forward", "u|unified", "no-backup-if-mismatch",
	"B:", "D:", "d:", "g:", "i:", "o:", "r:", "V:", "x:", "Y:", "z:",
}

// ParsePatchOptions adds GNU patch's options to base, and returns the words that it does not follow.
func ParsePatchOptions(words []string, base patches.Options) (options patches.Options, unknown []string) {
	line, _ := getopt.Parse(words, gnuPatchOptions...)
	base.Reverse = base.Reverse || line.Has("R")
	base.RemoveEmpty = base.RemoveEmpty || line.Has("E")
	base.IgnoreSpace = base.IgnoreSpace || line.Has("l")
	base.Binary = base.Binary || line.Has("binary")
	for _, option := range line.Options {
		number, err := strconv.Atoi(option.Value)
		switch name, isCount := option.Name, err == nil && number >= 0; {
		case name == "p" && isCount:
			base.Strip = number
		case name == "F" && isCount:
			base.Fuzz = number
		case name == "unified-reject-files", name == "reject-format" && option.Value == "unified":
			base.UnifiedRejects = true
		case name == "reject-format":
			unknown = append(unknown, "--reject-format="+option.Value)
		case option.Value != "" && name+option.Value != "pab":
			unknown = append(unknown, "-"+name+option.Value)
		}
	}
	return base, slices.Concat(unknown, line.Refused, line.Operands)
}
