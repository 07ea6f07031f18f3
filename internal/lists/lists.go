// Package lists has the operations on slices that package slices lacks. None changes its argument.
package lists

import (
	"cmp"
	"slices"
)

// Map returns what convert makes of each item. The result is never nil.
func Map[E, T any](items []E, convert func(E) T) []T {
	converted := make([]T, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Gather joins the lists that expand makes of the items. An empty result is nil.
func Gather[E any, S ~[]T, T any](items []E, expand func(E) S) S {
	return slices.Concat(Map(items, expand)...)
}

// Without returns the items that drop does not report.
func Without[S ~[]E, E any](items S, drop func(E) bool) S {
	return slices.DeleteFunc(slices.Clone(items), drop)
}

// Filter returns the items that keep reports.
func Filter[S ~[]E, E any](items S, keep func(E) bool) S {
	return Without(items, func(item E) bool { return !keep(item) })
}

// Find returns the first item that matches reports, or else the zero value.
func Find[E any](items []E, matches func(E) bool) (found E) {
	if at := slices.IndexFunc(items, matches); at >= 0 {
		return items[at]
	}
	return found
}

// Distinct returns the items in order, each once.
func Distinct[E cmp.Ordered](items []E) []E {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// AppendNew is append for the items that the list does not hold yet.
func AppendNew[S ~[]E, E comparable](list S, items ...E) S {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// All reports whether every item passes the test.
func All[E any](items []E, test func(E) bool) bool {
	return !slices.ContainsFunc(items, func(item E) bool { return !test(item) })
}
