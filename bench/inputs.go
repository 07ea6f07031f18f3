package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/control/archive"
)

// archive reaches the mirror of this machine's apt, with a cache that all topics share.
func (s *session) archive() *archive.Client {
	client, err := archive.New(context.Background(), archive.Options{CacheDir: filepath.Join(s.dir, "../inputs")})
	check(err)
	return client
}

// target is a suite on that mirror.
func (s *session) target(codename string) *archive.Target {
	suite, err := archive.LookupSuite(codename)
	check(err)
	target, err := s.archive().Target(suite)
	check(err)
	return target
}

// identity is the environment that gives git and dch an author, and none of the user's settings.
var identity = []string{
	"GIT_AUTHOR_NAME=Bench", "GIT_AUTHOR_EMAIL=bench@example.org", "GIT_CONFIG_GLOBAL=/dev/null",
	"GIT_COMMITTER_NAME=Bench", "GIT_COMMITTER_EMAIL=bench@example.org", "GBP_CONF_FILES=/dev/null",
	"DEBFULLNAME=Bench", "DEBEMAIL=bench@example.org",
}

// unpackSource unpacks trixie's source package into dir, with options for dpkg-source.
func (s *session) unpackSource(name, dir, options string) {
	s.shell(s.dir, `rm -rf new "$DIR"; dpkg-source -q --no-check --no-copy `+options+` -x "$DSC" new; mv new "$DIR"`,
		"DSC="+s.source(name+"/trixie"), "DIR="+dir)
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
