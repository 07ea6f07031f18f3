package main

import (
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/gpu/internal/api"
)

var versionMacro = regexp.MustCompile(`(?i)^[a-z]+_?((api_|major_|minor_)?version|ver(sion)?_?(major|minor|patch))$`)

// resolve adds, for each declared name, what else is known of it or of its aliases.
func (c *contents) resolve() {
	for _, declared := range slices.Collect(maps.Keys(c.items)) {
		name := declared.word
		if declared.kind != api.Name {
			continue
		}
		for _, alias := range c.withAliases(name) {
			for _, member := range c.members[alias] {
				c.items[item{api.Member, member, name}] = true
			}
			for _, count := range c.counts[alias] {
				c.items[item{api.Call, name, strconv.Itoa(count)}] = true
			}
			for _, parameters := range c.overloads[alias] {
				for i, parameter := range parameters {
					if spelled := c.typeOf(parameter); spelled != "" && name[0] != '_' { // intrinsics' types convert
						c.items[item{api.Argument, name, strconv.Itoa(i+1) + ":" + spelled}] = true
					}
				}
			}
		}
		if c.deprecated[name] {
			c.items[item{kind: api.Deprecated, word: name}] = true
		}
		if c.floors[name] > 0 {
			c.items[item{api.Floor, name, strconv.Itoa(c.floors[name])}] = true
		}
		if versionMacro.MatchString(name) {
			value, err := types.Eval(token.NewFileSet(), nil, token.NoPos, c.expand(name, 0))
			if err == nil && value.Value != nil && value.Value.Kind() == constant.Int {
				c.items[item{api.Version, name, value.Value.String()}] = true
			}
		}
	}
}

func (c *contents) expand(word string, depth int) string {
	const deepest = 8
	if c.macros[word] == nil || depth > deepest {
		return word
	}
	text := ""
	for _, token := range c.macros[word] {
		text += c.expand(token, depth+1) + " "
	}
	return text
}

// subject is the struct of a member, the function of a call, or the place of an argument.
func (i item) subject() item {
	if i.kind == api.Member {
		return item{kind: i.kind, detail: i.detail}
	}
	place, _, typed := strings.Cut(i.detail, ":")
	if typed {
		return item{i.kind, i.word, place}
	}
	return item{kind: i.kind, word: i.word}
}

// owner is the struct or the function that an item is about, or "" if the item stands alone.
func (i item) owner() string {
	switch outer := i.word[:max(0, strings.LastIndex(i.word, "::"))]; {
	case i.kind == api.Member:
		return i.detail
	case i.kind == api.Call, i.kind == api.Argument, i.kind == api.Floor:
		return i.word
	case i.kind == api.Name && algorithms.MatchString(outer):
		return outer
	}
	return ""
}

// where gives a bit for each release that passes a test.
func where[T any](releases []T, test func(T) bool) (in uint64) {
	for at, r := range releases {
		if test(r) {
			in |= 1 << at
		}
	}
	return in
}

// differences returns a fact for each item that some of a toolkit's releases have and others lack.
func differences(releases []*release, records map[item]record) []api.Fact {
	parts, homes := map[string]*api.Part{}, map[item]string{}
	readers := map[string][]*release{}         // by part
	described := map[*contents]map[item]bool{} // the structs and functions that were understood
	for _, r := range releases {
		for _, name := range slices.Sorted(maps.Keys(r.parts)) {
			c := r.parts[name]
			if !c.isRead {
				continue
			}
			if parts[name] == nil {
				parts[name] = &api.Part{Toolkit: r.toolkit, Name: name}
			}
			parts[name].Read, described[c] = append(parts[name].Read, r.number), map[item]bool{}
			readers[name] = append(readers[name], r)
			for i := range c.items {
				described[c][i.subject()] = true
				if homes[i] != runtimePart && isAtHome(i, name) {
					homes[i] = name
				}
			}
		}
	}
	for i, r := range records {
		if homes[i] == "" && !r.removed.IsZero() && parts[r.part] != nil {
			homes[i] = r.part
		}
	}
	var facts []api.Fact
	varies := map[item]bool{}
	dates := newCalendar(records)
	for i, home := range homes {
		f := api.Fact{Kind: i.kind, Word: i.word, Detail: i.detail, Part: parts[home]}
		for at, r := range readers[home] {
			if owner := i.owner(); owner != "" {
				r = nearestWith(readers[home], at, item{kind: api.Name, word: owner}, home)
			}
			if r.has(i, r.parts[home], described[r.parts[home]]) {
				f.In |= 1 << at
			}
		}
		if f.Part.Toolkit == gpu.HIP && home == runtimePart && i.kind == api.Name && strings.HasPrefix(i.word, "__") {
			f.In = -(f.In & -f.In) & (1<<len(f.Part.Read) - 1) // from the first on: these move to clang's own headers
		}
		f = dates.refine(f)
		facts = append(facts, f)
		if f.In != 1<<len(f.Part.Read)-1 && f.In != 0 {
			varies[i] = true
			if i.kind == api.Call || i.kind == api.Argument {
				varies[i.subject()] = true // keep the function's other forms too, to say what it does take
			}
		}
	}
	facts = slices.DeleteFunc(facts, func(f api.Fact) bool { return !isWorthKeeping(f, varies) })
	for name, part := range parts {
		facts = append(facts, constants(facts, part, readers[name])...)
	}
	return facts
}

func isWorthKeeping(f api.Fact, varies map[item]bool) bool {
	switch i := (item{f.Kind, f.Word, f.Detail}); {
	case f.Kind == api.Header && f.Part.Toolkit == gpu.HIP && f.Part.Name == "thrust":
		return varies[i] && !isInternal(strings.Split(f.Word, "/"))
	case f.Kind == api.Version, f.Kind == api.Deprecated, f.Kind == api.Header && api.IsListed(f.Word):
		return true
	case f.Kind == api.Call, f.Kind == api.Argument:
		return varies[i.subject()]
	case f.Kind == api.Name && (strings.HasPrefix(f.Word, "_CCCL") || strings.HasPrefix(f.Word, "_LIBCUDACXX")):
		return !f.HoldsFor(f.Part.Read[len(f.Part.Read)-1]) // too many come for all to be kept
	default:
		return varies[i]
	}
}

// nearestWith returns the release that stands in for one that lacks a whole struct or function.
func nearestWith(releases []*release, at int, name item, part string) *release {
	for distance := range releases {
		for _, other := range []int{at - distance, at + distance} {
			if other >= 0 && other < len(releases) && releases[other].has(name, releases[other].parts[part], nil) {
				return releases[other]
			}
		}
	}
	return releases[at]
}

var padding = regexp.MustCompile(`(?i)^_|reserved|pad`)

// isAtHome reports whether an item of a part is for its users. Only the runtime's __names are.
func isAtHome(i item, part string) bool {
	if i.kind == api.Member {
		return !padding.MatchString(i.word) && !strings.HasPrefix(i.detail, "_") && i.word != i.detail
	}
	return i.detail != strconv.Itoa(anyCount) &&
		(!strings.HasPrefix(i.word, "__") || part == runtimePart || part == api.Compiler)
}

// has errs towards yes, so that what the parser misses does not look like a removal.
func (r *release) has(i item, home *contents, described map[item]bool) bool {
	switch i.kind {
	case api.Member, api.Call:
		return home.items[i] || !described[i.subject()] || home.items[item{api.Call, i.word, strconv.Itoa(anyCount)}]
	case api.Argument:
		return home.items[i] || home.accepts(i)
	case api.Name:
		// These two libraries build their namespaces with macros and imports that the parser cannot follow.
		if strings.HasPrefix(i.word, "cuda::") || strings.HasPrefix(i.word, "cooperative_groups::") {
			return home.words[i.word[strings.LastIndex(i.word, ":")+1:]]
		}
	}
	for _, part := range r.parts {
		if part.items[i] {
			return true
		}
	}
	return i.kind == api.Name && home.words[i.word]
}
