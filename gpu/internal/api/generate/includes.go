package main

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/internal/api"
)

// Each release of Thrust includes fewer of its own headers, which breaks the programs that relied on them.

var (
	includeLine = regexp.MustCompile(`(?m)^\s*#\s*include\s*[<"]([^>"]+)`)
	// Thrust includes its back ends through macros, and lists them all under #if 0 for tools like this one.
	otherBackEnd = regexp.MustCompile(`^thrust/system/(omp|tbb)/`)
)

func (r *release) noteIncludes(header, text string, declared []string) {
	if !strings.HasPrefix(header, "thrust/") && !strings.HasPrefix(header, "cub/") {
		return
	}
	for _, match := range includeLine.FindAllStringSubmatch(text, -1) {
		if !otherBackEnd.MatchString(match[1]) {
			r.includes[header] = append(r.includes[header], match[1], path.Join(path.Dir(header), match[1]))
		}
	}
	for _, name := range declared {
		if strings.HasPrefix(name, "thrust::") && path.Ext(header) != ".inl" && !slices.Contains(r.declarers[name], header) {
			r.declarers[name] = append(r.declarers[name], header)
		}
	}
}

func (r *release) resolveIncludes() {
	homes := map[string]bool{}
	for name, headers := range r.declarers {
		if len(headers) == 1 && api.IsFollowed(headers[0]) {
			r.part("thrust").items[item{api.Home, name, headers[0]}], homes[headers[0]] = true, true
		}
	}
	for header := range r.includes {
		if !api.IsFollowed(header) {
			continue
		}
		reached := map[string]bool{header: true}
		for queue := slices.Clone(r.includes[header]); len(queue) > 0; queue = queue[1:] {
			if next := queue[0]; !reached[next] {
				reached[next], queue = true, append(queue, r.includes[next]...)
				if homes[next] {
					r.part("thrust").items[item{api.Brought, next, header}] = true
				}
			}
		}
	}
}
