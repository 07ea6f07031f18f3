// Package getopt reads command lines as GNU getopt does: options may stand anywhere, short ones may be bundled or
// have their value attached, and long ones may be abbreviated. urfave/cli and pflag each miss some of that.
package getopt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Option is one use of an option, under the first of its names.
type Option struct{ Name, Value string }

// Options are those of a command line, in order.
type Options []Option

// Last returns the last use of any of the named options, or the zero Option.
func (o Options) Last(names ...string) Option {
	for _, given := range slices.Backward(o) {
		if slices.Contains(names, given.Name) {
			return given
		}
	}
	return Option{}
}

// Has reports whether any of the named options was given.
func (o Options) Has(names ...string) bool { return o.Last(names...).Name != "" }

// Value returns the last value of an option, or "".
func (o Options) Value(name string) string { return o.Last(name).Value }

// Values returns all the values of an option.
func (o Options) Values(name string) []string {
	var values []string
	for _, given := range o {
		if given.Name == name {
			values = append(values, given.Value)
		}
	}
	return values
}

// Line is a command line, taken apart.
type Line struct {
	Options
	Operands []string
	// Words are all options and their values as they were typed, and Refused those among them that were not understood.
	Words, Refused []string
}

// Parse reads args. Each of known describes an option: its names, joined by "|", then ":" if it takes a value, or
// "::" if that may be left out and so must be attached. "p|strip:" and "color::" are examples.
//
// Parse goes on after a word that it refuses. The error is about the first such word, as GNU getopt would put it.
func Parse(args []string, known ...string) (Line, error) {
	p := parser{known: known, rest: args}
	var firstError error
	for len(p.rest) > 0 {
		word := p.rest[0]
		if word == "--" {
			p.Operands = append(p.Operands, p.rest[1:]...)
			break
		}
		if len(word) < 2 || word[0] != '-' {
			p.Operands, p.rest = append(p.Operands, word), p.rest[1:]
			continue
		}
		read := p.short
		if word[1] == '-' {
			read = p.long
		}
		if err := read(p.take()); err != nil {
			p.Refused, firstError = append(p.Refused, word), cmp.Or(firstError, err)
		}
	}
	return p.Line, firstError
}

type parser struct {
	Line
	known, rest []string
}

func (p *parser) take() string {
	word := p.rest[0]
	p.Words, p.rest = append(p.Words, word), p.rest[1:]
	return word
}

// The colons that end an option's description.
const (
	noValue       = ""
	requiredValue = ":"
)

type definition struct{ name, colons string }

// find returns the options that have a name that matches.
func (p *parser) find(matches func(name string) bool) []definition {
	var found []definition
	for _, description := range p.known {
		joined := strings.TrimRight(description, ":")
		if names := strings.Split(joined, "|"); slices.ContainsFunc(names, matches) {
			found = append(found, definition{names[0], description[len(joined):]})
		}
	}
	return found
}

func (p *parser) long(word string) error {
	typed, value, attached := strings.Cut(word[2:], "=")
	found := p.find(func(name string) bool { return len(name) > 1 && name == typed })
	if found == nil && typed != "" {
		found = p.find(func(name string) bool { return len(name) > 1 && strings.HasPrefix(name, typed) })
	}
	switch {
	case found == nil:
		return fmt.Errorf("unrecognized option '--%s'", typed)
	case len(found) > 1:
		return fmt.Errorf("option '--%s' is ambiguous", typed)
	case found[0].colons == noValue && attached:
		return fmt.Errorf("option '--%s' doesn't allow an argument", typed)
	case found[0].colons == requiredValue && !attached && len(p.rest) == 0:
		return fmt.Errorf("option '--%s' requires an argument", typed)
	case found[0].colons == requiredValue && !attached:
		value = p.take()
	}
	p.Options = append(p.Options, Option{found[0].name, value})
	return nil
}

func (p *parser) short(word string) (err error) {
	for bundle := word[1:]; bundle != ""; {
		letter, value := bundle[:1], ""
		bundle = bundle[1:]
		found := p.find(func(name string) bool { return name == letter })
		switch {
		case found == nil:
			err = cmp.Or(err, fmt.Errorf("invalid option -- '%s'", letter))
			continue
		case found[0].colons == noValue:
		case bundle != "" || found[0].colons != requiredValue:
			value, bundle = bundle, ""
		case len(p.rest) == 0:
			return cmp.Or(err, fmt.Errorf("option requires an argument -- '%s'", letter))
		default:
			value = p.take()
		}
		p.Options = append(p.Options, Option{found[0].name, value})
	}
	return err
}
