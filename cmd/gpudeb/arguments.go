package main

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/urfave/cli/v2"
)

// descend follows the leading words that name subcommands, and returns the last of those and the remaining words.
func descend(command *cli.Command, words []string) (*cli.Command, []string) {
	for len(words) > 0 && command.Command(words[0]) != nil {
		command, words = command.Command(words[0]), words[1:]
	}
	return command, words
}

// flagsFirst moves a command's flags before its operands, because urfave/cli stops reading flags at the first operand.
func flagsFirst(root *cli.Command, args []string) []string {
	command, rest := descend(root, args)
	if len(command.Subcommands) > 0 || command.SkipFlagParsing {
		return args
	}
	reordered := slices.Clone(args[:len(args)-len(rest)])
	var operands []string
	for i := 0; i < len(rest); i++ {
		switch arg := rest[i]; {
		case arg == "--":
			operands, i = append(operands, rest[i+1:]...), len(rest)
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			operands = append(operands, arg)
		case !takesValue(command, arg):
			reordered = append(reordered, longForm(command, arg))
		case i+1 == len(rest):
			return append(reordered, arg) // the parser reports the missing value
		default:
			reordered = append(reordered, longForm(command, arg), rest[i+1])
			i++
		}
	}
	return slices.Concat(reordered, []string{"--"}, operands)
}

// longForm turns -j2 into --jobs=2. urfave/cli reads no attached value, and refuses two names of a flag on one line.
func longForm(command *cli.Command, word string) string {
	if flagNamed(command, word) == nil && takesValue(command, word[:2]) {
		word = word[:2] + "=" + word[2:]
	}
	if flag := flagNamed(command, word); flag != nil {
		name, _, _ := strings.Cut(word, "=")
		return "--" + flag.Names()[0] + word[len(name):]
	}
	return word
}

// flagNamed returns the flag that a word such as --suite, -o or --suite=sid names, or nil.
func flagNamed(command *cli.Command, word string) cli.Flag {
	dashed, _, _ := strings.Cut(word, "=")
	return lists.Find(command.Flags, func(flag cli.Flag) bool {
		return strings.HasPrefix(word, "-") && slices.Contains(flag.Names(), strings.TrimLeft(dashed, "-"))
	})
}

// takesValue reports whether a word is an option whose value is the next word.
func takesValue(command *cli.Command, word string) bool {
	flag := flagNamed(command, word)
	_, optional := flag.(manual.OptionalValue)
	return flag != nil && !optional && manual.ValueName(flag) != "" && !strings.Contains(word, "=")
}
