package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
)

// parameterTypes gives the last word of each parameter's type, with its stars.
func parameterTypes(parameters [][]string) []string {
	types := make([]string, len(parameters))
	for i, parameter := range parameters {
		var names []string
		stars := ""
		for _, word := range parameter {
			if word == "=" || word == "__dv" || word == "[" {
				stars += strings.Repeat("*", strings.Count(word, "["))
				break
			}
			if word == "*" {
				stars += word
			} else if clex.IsName(word) && !slices.Contains(qualifiers, word) {
				names = append(names, word)
			}
		}
		if last := len(names) - 1; last > 0 && !api.IsNumber(names[last]) {
			names = names[:last] // the parameter's own name
		}
		if len(names) > 0 && (!slices.Contains(parameter, "(") || slices.Contains(parameter, "__dv")) {
			types[i] = names[len(names)-1] + stars
		}
	}
	return types
}

var qualifiers = strings.Fields("const volatile struct enum __restrict__ __restrict")

// builtInAliases are the types that the standard headers give other names, on a 64-bit machine.
var builtInAliases = map[string]string{
	"size_t": "long", "uint64_t": "long", "int64_t": "long", "uint32_t": "int", "int32_t": "int", "unsigned": "int",
	"uint16_t": "short", "int16_t": "short", "uint8_t": "char", "int8_t": "char",
}

// withAliases returns a name and all that it stands for.
func (v vocabulary) withAliases(name string) []string {
	names := []string{name}
	for i := 0; i < len(names); i++ {
		aliases := v.aliases[names[i]]
		if api.IsNumber(names[i]) { // the toolkits define some of these again, for other systems
			aliases = []string{builtInAliases[names[i]]}
		}
		for _, alias := range aliases {
			if alias != "" && !slices.Contains(names, alias) {
				names = append(names, alias)
			}
		}
	}
	return names
}

// typeOf spells a parameter's type as an api.Argument does. It gives "" for what is not known, and for any
// pointer but one to a number.
func (v vocabulary) typeOf(parameter string) string {
	names := v.withAliases(strings.TrimRight(parameter, "*"))
	switch number := slices.ContainsFunc(names, api.IsNumber); {
	case slices.Contains(names, "*"):
		return ""
	case number && !strings.HasSuffix(parameter, "*"):
		return api.Number
	case number:
		return parameter
	case strings.HasSuffix(parameter, "*"):
		return ""
	case slices.ContainsFunc(names, func(name string) bool { return v.members[name] != nil }), v.isEnum(parameter):
		return parameter
	}
	return ""
}

func (v vocabulary) isEnum(name string) bool {
	return slices.ContainsFunc(v.withAliases(name), func(name string) bool { return v.values[name] != nil })
}

// accepts reports whether a function may be given an argument. Like has, it errs towards yes.
func (c *contents) accepts(argument item) bool {
	place, given, _ := strings.Cut(argument.detail, ":")
	position, _ := strconv.Atoi(place)
	taken := false
	for _, alias := range c.withAliases(argument.word) {
		for _, parameters := range c.overloads[alias] {
			if position <= len(parameters) {
				taken = true
				if c.converts(given, c.typeOf(parameters[position-1])) {
					return true
				}
			}
		}
	}
	return !taken
}

func (v vocabulary) converts(from, to string) bool {
	if to == "" || to == api.Number && v.isEnum(from) {
		return true
	}
	same := v.withAliases(strings.TrimRight(to, "*"))
	return strings.Count(from, "*") == strings.Count(to, "*") &&
		slices.ContainsFunc(v.withAliases(strings.TrimRight(from, "*")), func(name string) bool {
			return slices.Contains(same, name)
		})
}

// isValueOf reports whether a constant, or the one that it is a macro for, belongs to an enum.
func (v vocabulary) isValueOf(constant, enum string) bool {
	return slices.ContainsFunc(v.withAliases(enum), func(name string) bool {
		return slices.ContainsFunc(v.withAliases(constant), func(value string) bool {
			return slices.Contains(v.values[name], value)
		})
	})
}

// constants returns the values of the enums among a part's arguments, by which a call shows what type it passes.
// Each value is held against each enum, since an old one may live on as a macro for a new one.
func constants(facts []api.Fact, part *api.Part, releases []*release) []api.Fact {
	enums, values := map[string]bool{}, map[string]bool{}
	for _, f := range facts {
		if _, name, _ := strings.Cut(f.Detail, ":"); f.Kind == api.Argument && f.Part == part {
			enums[name] = true
		}
	}
	for enum := range enums {
		for _, r := range releases {
			for _, name := range r.withAliases(enum) {
				for _, value := range r.values[name] {
					values[value] = true
				}
			}
		}
	}
	var found []api.Fact
	for enum := range enums {
		for value := range values {
			if in := where(releases, func(r *release) bool { return r.isValueOf(value, enum) }); in != 0 {
				found = append(found, api.Fact{Kind: api.Constant, Word: value, Detail: enum, Part: part, In: in})
			}
		}
	}
	return found
}
