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

// resolve adds, for each declared name, the members, numbers of arguments or version that it or its aliases have.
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
		}
		if versionMacro.MatchString(name) {
			value, err := types.Eval(token.NewFileSet(), nil, token.NoPos, c.expand(name, 0))
			if err == nil && value.Value != nil && value.Value.Kind() == constant.Int {
				c.items[item{api.Version, name, value.Value.String()}] = true
			}
		}
	}
}

func (c *contents) withAliases(name string) []string {
	names := []string{name}
	for i := 0; i < len(names); i++ {
		for _, alias := range c.aliases[names[i]] {
			if !slices.Contains(names, alias) {
				names = append(names, alias)
			}
		}
	}
	return names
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

// subject is what a member or a call belongs to.
func (i item) subject() item {
	if i.kind == api.Member {
		return item{kind: i.kind, detail: i.detail}
	}
	return item{kind: i.kind, word: i.word}
}

// differences returns a fact for each item that some of a toolkit's releases have and others lack.
func differences(releases []*release) []api.Fact {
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
	var facts []api.Fact
	varies := map[item]bool{}
	for i, home := range homes {
		f := api.Fact{Kind: i.kind, Word: i.word, Detail: i.detail, Part: parts[home]}
		for at, r := range readers[home] {
			if i.kind == api.Member || i.kind == api.Call {
				r = nearestWith(readers[home], at, item{kind: api.Name, word: i.subject().word + i.subject().detail}, home)
			}
			if r.has(i, r.parts[home], described[r.parts[home]]) {
				f.In |= 1 << at
			}
		}
		if f.Part.Toolkit == gpu.HIP && home == runtimePart && i.kind == api.Name && strings.HasPrefix(i.word, "__") {
			f.In = -(f.In & -f.In) & (1<<len(f.Part.Read) - 1) // from the first on: these move to clang's own headers
		}
		facts = append(facts, f)
		varies[i] = f.In != 1<<len(f.Part.Read)-1
		if i.kind == api.Call && varies[i] {
			varies[i.subject()] = true // keep the function's other counts too, to say what it does take
		}
	}
	return slices.DeleteFunc(facts, func(f api.Fact) bool {
		i := item{f.Kind, f.Word, f.Detail}
		return !varies[i] && (f.Kind != api.Call || !varies[i.subject()]) &&
			!slices.Contains([]api.Kind{api.Version, api.Home, api.Brought}, f.Kind)
	})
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
