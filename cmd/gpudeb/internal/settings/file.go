// Package settings gives the long options their defaults from the user's file, which docs/settings.md describes.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net/textproto"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/cmd/gpudeb/internal/manual"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/suggest"
	"github.com/urfave/cli/v2"
)

// commandField limits a paragraph to some commands.
const commandField = "Command"

// File is a settings file in which every name is known. The zero File sets nothing.
type File struct {
	Path       string
	paragraphs []*deb822.Paragraph
}

// Read reads $XDG_CONFIG_HOME/gpudeb/config, if there is one, and checks it against the commands that take settings.
// The error is no finding, because a wrong setting is wrong usage.
func Read(commands []*cli.Command) (File, error) {
	dir := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) { // a relative one could lead into a source tree, and XDG's specification says to ignore it
		dir = filepath.Join(os.Getenv("HOME"), ".config")
	}
	path := filepath.Join(dir, "gpudeb", "config")
	if !filepath.IsAbs(path) || !files.Exists(path) {
		return File{}, nil
	}
	data, err := files.Read(files.Disk, path, limits.Text)
	if err != nil {
		return File{}, err
	}
	parsed, err := deb822.Parse(path, data)
	if err != nil {
		return File{}, errors.New(err.Error())
	}
	file := File{path, parsed.Paragraphs}
	for _, paragraph := range file.paragraphs {
		if err := file.check(paragraph, commands); err != nil {
			return File{}, err
		}
	}
	return file, nil
}

func (f File) check(paragraph *deb822.Paragraph, commands []*cli.Command) error {
	var names, options []string
	chosen := commandsOf(paragraph)
	for _, command := range commands {
		names = append(names, command.Name)
		if chosen == nil || slices.Contains(chosen, command.Name) {
			options = append(options, fieldNames(command)...)
		}
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return f.errorf(paragraph.Field(commandField), "%q is not a command that takes settings\n  %s",
				name, suggest.Hint(name, names))
		}
	}
	options = append(options, commandField)
	for _, field := range paragraph.Fields {
		if slices.ContainsFunc(options, func(name string) bool { return strings.EqualFold(name, field.Name) }) {
			continue
		}
		return f.errorf(field, "unknown field %s: %s has no option --%s\n  %s", field.Name,
			cmp.Or(strings.Join(chosen, " or "), "gpudeb"), strings.ToLower(field.Name), hint(field.Name, options))
	}
	return nil
}

// commandsOf returns nil for a paragraph that is for all commands.
func commandsOf(paragraph *deb822.Paragraph) (names []string) {
	for _, word := range paragraph.Field(commandField).Words() {
		names = append(names, strings.ToLower(word.Text))
	}
	return names
}

// fieldNames spells the long options of a command and its subcommands as fields: Sign-Key.
func fieldNames(top *cli.Command) (names []string) {
	for _, command := range manual.All(top) {
		for _, flag := range command.VisibleFlags() {
			names = append(names, textproto.CanonicalMIMEHeaderKey(flag.Names()[0]))
		}
	}
	return names
}

// hint offers the nearest spelling, or else the related names, as Repo for Repository and Sign-Key for Key.
func hint(name string, valid []string) string {
	related := lists.Without(valid, func(candidate string) bool {
		a, b := strings.ToLower(candidate), strings.ToLower(name)
		return !strings.Contains(a, b) && !strings.HasPrefix(b, a)
	})
	slices.Sort(related)
	nearest := suggest.Nearest(name, valid)
	if related := slices.Compact(related); len(related) > 0 && !slices.Contains(related, nearest) {
		nearest = strings.Join(related, " or ")
	}
	if nearest == "" {
		return "a field is named after a long option; gpudeb COMMAND --help lists them"
	}
	return "did you mean " + nearest + "?"
}

func (f File) errorf(field *deb822.Field, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", f.Path, field.Line, fmt.Sprintf(format, args...))
}
