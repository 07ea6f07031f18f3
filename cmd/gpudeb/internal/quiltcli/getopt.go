package quiltcli

import (
	"fmt"
	"slices"
	"strings"
)

// Option is an option with a short name, a long name, or both. Commands ask for it by the first that it has.
type Option struct {
	Short, Long string // without dashes
	Value       string // the name of its value in the help; "" if it takes none
	Optional    bool   // the value may be left out, and so must be attached: -zNAME, --color=auto
	Help        string
}

// Spelling is the option as the help shows it.
func (o Option) Spelling() string {
	var names []string
	if o.Short != "" {
		names = append(names, "-"+o.Short)
	}
	if o.Long != "" {
		names = append(names, "--"+o.Long)
	}
	switch text := strings.Join(names, ", "); {
	case o.Value == "":
		return text
	case o.Optional && o.Long != "":
		return text + "[=" + o.Value + "]"
	case o.Optional:
		return text + "[" + o.Value + "]"
	default:
		return text + " " + o.Value
	}
}

func (o Option) key() string {
	if o.Short != "" {
		return o.Short
	}
	return o.Long
}

// flag is one use of an option.
type flag struct{ name, value string }

// flags are the options of a command line, in order.
type flags []flag

func (f flags) has(name string) bool {
	return slices.ContainsFunc(f, func(given flag) bool { return given.name == name })
}

// last returns the last use of any of the named options, or the zero flag.
func (f flags) last(names ...string) flag {
	for _, given := range slices.Backward(f) {
		if slices.Contains(names, given.name) {
			return given
		}
	}
	return flag{}
}

func (f flags) value(name string) string { return f.last(name).value }

func (f flags) values(name string) []string {
	var values []string
	for _, given := range f {
		if given.name == name {
			values = append(values, given.value)
		}
	}
	return values
}

// getopt reads a command line as GNU getopt does: options anywhere, short ones bundled, long ones abbreviated.
func getopt(options []Option, args []string) (flags, []string, error) {
	p := &optionParser{options: options, rest: args}
	var operands []string
	for len(p.rest) > 0 {
		var err error
		switch arg := p.take(); {
		case arg == "--":
			return p.found, append(operands, p.rest...), nil
		case strings.HasPrefix(arg, "--"):
			err = p.long(arg[2:])
		case strings.HasPrefix(arg, "-") && arg != "-":
			err = p.short(arg[1:])
		default:
			operands = append(operands, arg)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return p.found, operands, nil
}

type optionParser struct {
	options []Option
	rest    []string
	found   flags
}

func (p *optionParser) take() string {
	arg := p.rest[0]
	p.rest = p.rest[1:]
	return arg
}

func (p *optionParser) long(arg string) error {
	name, value, attached := strings.Cut(arg, "=")
	var candidates []Option
	for _, option := range p.options {
		if option.Long == name && name != "" {
			candidates = []Option{option}
			break
		} else if option.Long != "" && strings.HasPrefix(option.Long, name) {
			candidates = append(candidates, option)
		}
	}
	if len(candidates) == 0 {
		return fmt.Errorf("unrecognized option '--%s'", name)
	} else if len(candidates) > 1 {
		return fmt.Errorf("option '--%s' is ambiguous", name)
	}
	switch option := candidates[0]; {
	case option.Value == "" && attached:
		return fmt.Errorf("option '--%s' doesn't allow an argument", option.Long)
	case option.Value != "" && !option.Optional && !attached && len(p.rest) == 0:
		return fmt.Errorf("option '--%s' requires an argument", option.Long)
	case option.Value != "" && !option.Optional && !attached:
		value = p.take()
	}
	p.found = append(p.found, flag{candidates[0].key(), value})
	return nil
}

func (p *optionParser) short(bundle string) error {
	for bundle != "" {
		name := bundle[:1]
		bundle = bundle[1:]
		at := slices.IndexFunc(p.options, func(option Option) bool { return option.Short == name })
		if at < 0 {
			return fmt.Errorf("invalid option -- '%s'", name)
		}
		value := ""
		switch option := p.options[at]; {
		case option.Value == "":
		case bundle != "" || option.Optional:
			value, bundle = bundle, ""
		case len(p.rest) == 0:
			return fmt.Errorf("option requires an argument -- '%s'", name)
		default:
			value = p.take()
		}
		p.found = append(p.found, flag{name, value})
	}
	return nil
}
