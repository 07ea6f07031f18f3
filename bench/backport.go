package main

import "path/filepath"

// benchBackport times a route of two steps that has been built already.
func benchBackport(s *session) {
	j := job{runs: 1, command: []string{
		s.gpudeb, "backport", "fastfetch", "--suite", "bookworm", "--repo", filepath.Join(s.dir, "repo"),
	}}
	s.report("First backport (fastfetch and yyjson)", s.time(j))
	j.runs = 5
	s.report("Backport with nothing changed (fastfetch and yyjson)", s.time(j))
}
