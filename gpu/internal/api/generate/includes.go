package main

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/internal/api"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/parallel"
)

// Each release's headers include fewer others, which breaks the programs that relied on them.

var standardHeaders = strings.Fields(`assert.h ctype.h errno.h float.h inttypes.h limits.h math.h signal.h stdarg.h
	stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h fcntl.h pthread.h unistd.h sys/stat.h sys/time.h
	sys/types.h cassert cctype cerrno cfloat cinttypes climits cmath csignal cstdarg cstddef cstdint cstdio cstdlib
	cstring ctime algorithm any array atomic bitset chrono complex condition_variable deque exception filesystem fstream
	functional future initializer_list iomanip ios iosfwd iostream istream iterator limits list map memory mutex new
	numeric optional ostream queue random ratio regex set shared_mutex sstream stack stdexcept string string_view
	system_error thread tuple type_traits typeinfo unordered_map unordered_set utility valarray variant vector`)

var (
	followedPart = regexp.MustCompile(`^(runtime|thrust|cub|libcu\+\+|hipcub|(cu|hip|roc)(blas|sparse|solver|fft|rand))$`)
	notPublic    = regexp.MustCompile(`/(agent|dispatch|specializations|omp|tbb|backend|async|experimental)/|^crt/|` +
		`^[^/]*\.hpp$|\.in[cl]$|^nv/|^cuda_?(gl|egl|vdpau|d3d)|^cuda(GL|EGL|VDPAU)|^cublas\.h`)
	followedName = regexp.MustCompile(`^(std|std::chrono|std::this_thread|thrust|thrust::cuda|cub|cuda|cuda::std|hipcub)` +
		`::[a-zA-Z]\w+$`)
	// Of the C library, only these are told from a project's own names well enough.
	followedInC  = regexp.MustCompile(`^(assert|u?int\d+_t|(U?INT|U?L?LONG|SIZE|FLT|DBL)\d*_(MAX|MIN|EPSILON))$`)
	functionsOfC = regexp.MustCompile(`/(stdio|stdlib|string)\.h$`)
)

// isFollowed reports whether the table is to say which headers bring a name that a file declares.
func isFollowed(name, file string) bool {
	switch {
	case strings.Contains(name, "::"):
		return followedName.MatchString(name) && !isInternal(strings.Split(name, "::"))
	case path.IsAbs(file):
		return followedInC.MatchString(name) ||
			functionsOfC.MatchString(file) && name == strings.ToLower(name) && !strings.Contains(name, "_")
	}
	return name[0] != '_' && distinctive.MatchString(name) && !ownedElsewhere.MatchString(name) &&
		!strings.HasPrefix(name, "THRUST") && !strings.HasPrefix(name, "CCCL") || name == "__half" || name == "__nv_bfloat16"
}

// headers returns where a release's headers lie. Parts that were not read come from the release most like it.
func (r *release) headers(all []*release) map[string]string {
	files := maps.Clone(r.files)
	lenders := map[string]*release{}
	for _, other := range all {
		for name, file := range other.files {
			part := partOf(name)
			if !followedPart.MatchString(part) && part != "rocprim" && part != "hipblas-common" || r.hasRead(part) {
				continue
			}
			if lenders[part] == nil {
				readers := lists.Filter(all, func(r *release) bool { return r.hasRead(part) })
				lenders[part] = readers[partFor("", readers).Nearest(r.number)]
			}
			if lenders[part] == other {
				files[name] = file
			}
		}
	}
	return files
}

func partFor(name string, releases []*release) *api.Part {
	part := &api.Part{Toolkit: releases[0].toolkit, Name: name}
	for _, r := range releases {
		part.Read = append(part.Read, r.number)
	}
	return part
}

func publicAmong(files map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool {
		return !followedPart.MatchString(partOf(name)) || isInternal(strings.Split(name, "/")) ||
			notPublic.MatchString(name) || passedOver.MatchString(name)
	})
}

// includesOf makes the table of what the public headers bring, for the releases whose runtime was read.
func includesOf(all []*release) (*api.Includes, error) {
	releases := lists.Filter(all, func(r *release) bool { return r.hasRead(runtimePart) })
	graphs := make([]*graph, len(releases))
	err := parallel.Times(len(releases), func(at int) (err error) {
		files := releases[at].headers(all)
		first := slices.DeleteFunc([]string{"cuda_runtime.h", "hip/hip_runtime.h"}, func(name string) bool {
			return files[name] == ""
		})
		graphs[at], err = releases[at].preprocess(files, slices.Concat(standardHeaders, first, publicAmong(files)))
		return err
	})
	if err != nil {
		return nil, err
	}
	b := includesBuilder{
		Includes: &api.Includes{Part: partFor("includes", releases), Numbers: map[string]int{}},
		from:     map[string]links{}, homes: map[string]string{},
	}
	b.addHeaders(graphs)
	b.addGroups(graphs)
	return b.Includes, nil
}

// links has the releases for each header.
type links map[int]uint64

func (l links) sorted() (list []api.Link) {
	for _, header := range slices.Sorted(maps.Keys(l)) {
		list = append(list, api.Link{Header: header, In: l[header]})
	}
	return list
}

type includesBuilder struct {
	*api.Includes
	exists links
	from   map[string]links  // by name
	homes  map[string]string // the public header that itself declares a name, in the newest release that has one
}

func (b *includesBuilder) addHeaders(graphs []*graph) {
	var names []string
	for _, g := range graphs {
		names = slices.AppendSeq(names, maps.Values(g.public))
	}
	slices.Sort(names)
	var includes []links
	for i, name := range slices.Compact(names) {
		b.Numbers[name], includes = i, append(includes, links{})
		b.Headers = append(b.Headers, api.Public{Name: name, Standard: slices.Contains(standardHeaders, name)})
	}
	b.exists = links{}
	for at, g := range graphs {
		for _, file := range slices.Backward(slices.Sorted(maps.Keys(g.public))) {
			header := g.public[file]
			number := b.Numbers[header]
			b.exists[number] |= 1 << at
			for _, included := range g.own(file, func(declarer, name string) {
				if b.from[name] == nil {
					b.from[name] = links{}
				}
				b.from[name][number] |= 1 << at
				if declarer == file {
					b.homes[name] = header
				}
			}) {
				includes[number][b.Numbers[included]] |= 1 << at
			}
		}
	}
	for i := range b.Headers {
		b.Headers[i].Includes = includes[i].sorted()
	}
}

// addGroups keeps Thrust's names, and those that some header brings in one release and not in another.
func (b *includesBuilder) addGroups(graphs []*graph) {
	groups := map[string]*api.Group{}
	for _, name := range slices.Sorted(maps.Keys(b.from)) {
		if from := b.completed(name, graphs); from != nil {
			key := fmt.Sprint(b.homeOf(name), from, strings.HasPrefix(name, "thrust::"))
			if groups[key] == nil {
				groups[key] = &api.Group{Home: b.homeOf(name), From: from}
			}
			groups[key].Names = append(groups[key].Names, name)
		}
	}
	var reaches [][]uint64
	for header := range b.Headers {
		reaches = append(reaches, b.Reach(header))
	}
	for _, group := range groups {
		varies := strings.HasPrefix(group.Names[0], "thrust::")
		for header, reached := range reaches {
			visible := group.Visible(reached)
			varies = varies || visible != 0 && visible != b.exists[header] && !b.Headers[header].Standard
		}
		if varies {
			b.Groups = append(b.Groups, *group)
		}
	}
	slices.SortFunc(b.Groups, func(x, y api.Group) int { return cmp.Compare(x.Names[0], y.Names[0]) })
}

// completed returns the headers that declare a name, or nil if the parser may have missed it in a release. A release
// without the name counts as one with it, since the other table tells of that. It does so poorly for libcu++.
func (b *includesBuilder) completed(name string, graphs []*graph) []api.Link {
	from := b.from[name]
	var declared uint64
	for _, in := range from {
		declared |= in
	}
	for at, g := range graphs {
		if declared&(1<<at) != 0 {
			continue
		}
		if g.words[name] && !strings.HasPrefix(name, "thrust::") {
			return nil
		}
		if strings.HasPrefix(name, "cuda::") {
			continue
		}
		model := bits.Len64(declared&(1<<at-1)) - 1 // the last before it, or else the first
		if model < 0 {
			model = bits.TrailingZeros64(declared)
		}
		for header, in := range from {
			from[header] |= ((in >> model & 1) << at) & b.exists[header]
		}
	}
	return from.sorted()
}

// homeOf looks at the newest release with a name. It takes the header that declares the name itself, or one that is
// named after it, or the only one that brings it.
func (b *includesBuilder) homeOf(name string) (home string) {
	var declared uint64
	for _, in := range b.from[name] {
		declared |= in
	}
	newest := slices.DeleteFunc(b.from[name].sorted(), func(l api.Link) bool {
		return bits.Len64(l.In) < bits.Len64(declared)
	})
	for _, link := range newest {
		header := b.Headers[link.Header].Name
		base, _, _ := strings.Cut(path.Base(header), ".")
		if header == b.homes[name] {
			return header
		}
		if base == name[strings.LastIndex(name, ":")+1:] || len(newest) == 1 {
			home = header
		}
	}
	return home
}
