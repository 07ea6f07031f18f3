package scan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/gpu/internal/clex"
	"github.com/gpudeb/gpudeb/internal/lists"
)

// This file judges the arguments of a call by what the file plainly shows of their types.

// argumentOf gives the place, from 1, and the type of an api.Argument.
func argumentOf(fact *api.Fact) (place int, spelled string) {
	number, spelled, _ := strings.Cut(fact.Detail, ":")
	place, _ = strconv.Atoi(number)
	return place, spelled
}

// takenInstead returns the types that a release takes in the place of an argument that it lacks.
func (c *checker) takenInstead(argument *api.Fact) []string {
	var types []string
	place, _ := argumentOf(argument)
	for _, fact := range api.Facts()[argument.Word] {
		if other, spelled := argumentOf(fact); fact.Kind == api.Argument && fact.Part == argument.Part && other == place {
			if lacks, _ := fact.Lacks(c.toolchain.Release(fact.Part.Toolkit)); !lacks {
				types = append(types, spelled)
			}
		}
	}
	return types
}

// passesType gives the chance that a call passes the type of an argument that the release lacks.
func (m *matcher) passesType(fact *api.Fact, arguments [][]token) chance {
	place, lacked := argumentOf(fact)
	if countArguments(arguments) < place || len(arguments[place-1]) == 0 {
		return never
	}
	argument, taken := arguments[place-1], m.takenInstead(fact)
	last := argument[len(argument)-1].text
	wantsPointer := len(taken) == 0 ||
		slices.ContainsFunc(taken, func(spelled string) bool { return strings.HasSuffix(spelled, "*") })
	sure := certain
	if m.hasExtension(".c") || len(argument) > 2 {
		sure = maybe // C converts more, and a member may share its name with a variable
	}
	types := m.typesOf(argument)
	switch {
	case len(argument) == 1 && m.isValue(last, lacked, taken):
		return sure
	case last == "0" && wantsPointer:
		return never
	case len(types) > 0:
		isOther := func(spelled string) bool {
			return spelled != lacked && (lacked != api.Number || !api.IsNumber(spelled) && spelled != "CUdevice")
		}
		return min(sure, boolean(!slices.ContainsFunc(types, isOther)).truth)
	case lacked == api.Number && len(taken) == 1 && strings.HasSuffix(taken[0], "Location"):
		return min(maybe, boolean(last != "}" && !strings.Contains(strings.ToLower(last), "loc")).truth)
	}
	return never
}

// isValue reports whether a constant belongs to one enum in some release, and to none of some others in this one.
func (c *checker) isValue(constant, enum string, others []string) (found bool) {
	for _, fact := range api.Facts()[constant] {
		if fact.Kind != api.Constant {
			continue
		}
		if slices.Contains(others, fact.Detail) && fact.HoldsFor(c.toolchain.Release(fact.Part.Toolkit)) {
			return false
		}
		found = found || fact.Detail == enum
	}
	return found
}

// typesOf returns the types that a number, x, &x or a.x may have.
func (m *matcher) typesOf(argument []token) []string {
	n := len(argument)
	last, star := argument[n-1].text, ""
	if argument[0].text == "&" {
		argument, n, star = argument[1:], n-1, "*"
	}
	switch {
	case n == 1 && (clex.IsDigit(last[0]) || last == "cudaCpuDeviceId" || last == "CU_DEVICE_CPU"):
		return []string{"int"}
	case n != 1 && (n != 3 || argument[1].text != "." && argument[1].text != "->"):
		return nil
	}
	if m.spelled == nil {
		m.spelled = map[string][]string{}
		for i, t := range m.tokens {
			if m.types[t.text] == nil || m.declaredType(i) == "" {
				continue
			}
			if spelled := m.spelledType(i); len(m.spelled[t.text]) < 16 && !slices.Contains(m.spelled[t.text], spelled) {
				m.spelled[t.text] = append(m.spelled[t.text], spelled)
			}
		}
	}
	return lists.Map(m.spelled[last], func(spelled string) string { return spelled + star })
}

// spelledType gives the type that the i-th token is declared with, as "int*", or "" for an array or a template's.
func (m *matcher) spelledType(i int) string {
	stars := ""
	if m.word(i+1) == "[" {
		return ""
	}
	for i--; isAnyOf(m.word(i), "* & const"); i-- {
		stars += strings.Repeat("*", strings.Count(m.word(i), "*"))
	}
	switch word := m.word(i); {
	case !clex.IsName(word):
		return ""
	case word == "int" && isAnyOf(m.word(i-1), "long short"):
		return m.word(i-1) + stars
	default:
		return word + stars
	}
}

// isNarrow reports whether a mask plainly has 32 bits: it is such a number or variable, or a macro for one.
func (m *matcher) isNarrow(mask []token, depth int) bool {
	mask = lists.Without(mask, func(t token) bool { return isAnyOf(t.text, "( ) ~ -") })
	if len(mask) != 1 || depth == 0 {
		return false
	}
	if word := mask[0].text; clex.IsDigit(word[0]) {
		_, err := strconv.ParseUint(strings.TrimRight(word, "uU"), 0, 32)
		return err == nil
	}
	definitions := slices.DeleteFunc(m.project.definitions(mask[0].text, nil), func(d *macro) bool {
		return m.compiled(d.guard, 0) == never
	})
	if len(definitions) > 0 {
		return len(definitions) <= maxDefinitions &&
			lists.All(definitions, func(d *macro) bool { return m.isNarrow(d.body, depth-1) })
	}
	types := m.typesOf(mask)
	return len(types) > 0 &&
		lists.All(types, func(spelled string) bool { return isAnyOf(spelled, "int unsigned uint32_t uint") })
}
