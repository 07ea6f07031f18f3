package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
)

// archive reaches the mirror of this machine's apt, with a cache that all topics share.
func (s *session) archive() *archive.Client {
	client, err := archive.New(context.Background(), archive.Options{CacheDir: filepath.Join(filepath.Dir(s.dir), "inputs")})
	check(err)
	return client
}

// source returns the path of the .dsc of NAME/SUITE, with all its files beside it. Treat them as read-only.
func (s *session) source(name string) string {
	name, suiteName, _ := strings.Cut(name, "/")
	suite, err := archive.LookupSuite(suiteName)
	check(err)
	client := s.archive()
	found, err := client.FindSource(context.Background(), name, suite)
	check(err)
	dsc, err := client.FetchSource(context.Background(), found, true, nil)
	check(err)
	return dsc
}
