package dep3_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpudeb/gpudeb/patches/dep3"
)

const mail = `From 0123456789012345678901234567890123456789 Mon Sep 17 00:00:00 2001
From: =?UTF-8?q?Test=20Entw=C3=ADckler?= <test@example.org>
Subject: [PATCH 1/2] Fix the sort on
 long rows

Note: this is prose.
---
 sort.c | 2 +-
`

func Example() {
	header := dep3.Parse([]byte("Subject: Find libdevice\nforwarded: no\n"))
	header.Set(dep3.Forwarded, "not-needed")
	fmt.Println(header.Get(dep3.Description))
	fmt.Print(string(header.Bytes()))
	// Output:
	// Find libdevice
	// Subject: Find libdevice
	// forwarded: not-needed
}

func TestGet(t *testing.T) {
	for _, c := range []struct{ claim, header, name, want string }{
		{"a folded subject is one line", mail, "Description", "[PATCH 1/2] Fix the sort on long rows"},
		{"encoded words are decoded", mail, "author", "Test Entwíckler <test@example.org>"},
		{"prose is not a field", mail, "Note", ""},
		{"a description keeps its breaks", "Description: a\n b\n .\n  c\n", "Subject", "a\nb\n\n c"},
		{"a pseudo-header counts", "Subject: a\n\ntext\n\nOnly-For: cuda (<< 9), hip (>> 5)\n", "Only-For", "cuda (<< 9), hip (>> 5)"},
		{"CRLF and BOM are not text", "\xef\xbb\xbfOrigin: vendor\r\n", "Origin", "vendor"},
		{"dpatch comments are stripped", "#! /bin/sh /usr/share/dpatch/dpatch-run\n# Description: a\n#  b\n", "Description", "a\nb"},
		{"misplaced fields are read", "Description: a\n---\nOrigin: vendor\n", "Origin", "vendor"},
		{"placeholders are not", "Description: a\n---\nBug-Debian: https://bugs.example.org/<bugnumber>\n", "Bug-Debian", ""},
		{"the diff is not read", "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\nOrigin: vendor\n", "Origin", ""},
		{"a field may follow unindented text", "Description: a\nb\nAuthor: c\n", "Author", "c"},
	} {
		if got := dep3.Parse([]byte(c.header)).Get(c.name); got != c.want {
			t.Errorf("%s: got %q, want %q", c.claim, got, c.want)
		}
	}
}

func TestDescription(t *testing.T) {
	for header, want := range map[string]string{
		mail:                      "Fix the sort on long rows|Note: this is prose.",
		"# DP: Fix it\n# DP: now": "Fix it|now",
		"Subject: [CUDA] Fix\n":   "[CUDA] Fix|",
		"":                        "|",
	} {
		if summary, long := dep3.Parse([]byte(header)).Description(); summary+"|"+long != want {
			t.Errorf("%q: got %q and %q, want %q", header, summary, long, want)
		}
	}
}

func TestEdits(t *testing.T) {
	setOrigin := func(h *dep3.Header) { h.Set("Origin", "vendor") }
	for _, c := range []struct {
		claim, before string
		edit          func(*dep3.Header)
		after         string
	}{
		{"an empty header gets a field", "", setOrigin, "Origin: vendor\n"},
		{"spelling and line endings stay", "ORIGIN: a\r\n b\r\nX: y\r\n", setOrigin, "ORIGIN: vendor\r\nX: y\r\n"},
		{"a missing newline is added", "Author: a", setOrigin, "Author: a\nOrigin: vendor\n"},
		{"a mail gets a pseudo-header", mail, setOrigin, strings.Replace(mail, "---", "\nOrigin: vendor\n---", 1)},
		{"comments stay comments", "# Author: a\n\n", setOrigin, "# Author: a\n# Origin: vendor\n\n"},
		{"a misplaced field comes up", "Author: a\n---\nOrigin: b\n", setOrigin, "Author: a\nOrigin: vendor\n---\n"},
		{"a value cannot start another field", "", func(h *dep3.Header) { h.Set("Bug", "a\nOrigin: b") }, "Bug: a\n Origin: b\n"},
		{"repeats stay together", "Bug: a\nX: y\n", func(h *dep3.Header) { h.Add("Bug", "b") }, "Bug: a\nBug: b\nX: y\n"},
		{"a summary keeps the long text", "Description: a\n\tb\n", func(h *dep3.Header) { h.SetSummary("c") }, "Description: c\n\tb\n"},
		{"a description goes first", "text\n", func(h *dep3.Header) { h.SetSummary("c") }, "Description: c\n\ntext\n"},
		{"only filled fields without a rival move up", "Origin: a\n\n---\nOrigin: b\nBug: c\nForwarded: <no|url>\n",
			func(h *dep3.Header) { h.MoveUp() }, "Origin: a\nBug: c\n\n---\nOrigin: b\nForwarded: <no|url>\n"},
	} {
		h := dep3.Parse([]byte(c.before))
		if c.edit(h); string(h.Bytes()) != c.after {
			t.Errorf("%s: got %q, want %q", c.claim, h.Bytes(), c.after)
		}
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(mail)
	f.Add("#!/bin/sh\n## DP: text\n# Bug: a\n@DPATCH@\n")
	f.Add("Description: a\n b\n\n---\nOrigin: c\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		h := dep3.Parse([]byte(text))
		if string(h.Bytes()) != text {
			t.Fatalf("read %q, wrote %q", text, h.Bytes())
		}
		h.Description()
		h.MoveUp()
		h.SetSummary("summary")
		h.Set(dep3.OnlyFor, "cuda")
		if got := h.Get(dep3.OnlyFor); !strings.HasPrefix(got, "cuda") {
			t.Fatalf("set cuda, got %q from %q", got, h.Bytes())
		}
	})
}

func TestEncodedNamesAreReadInAnyCharacterSet(t *testing.T) {
	for written, want := range map[string]string{
		"=?ISO-8859-2?Q?Test_=A3=F3d=BC?=": "Test Łódź",
		"=?no-such-set?Q?Test?=":           "=?no-such-set?Q?Test?=",
	} {
		if got := dep3.Parse([]byte("From: " + written + "\n")).Get(dep3.Author); got != want {
			t.Errorf("%s is read as %q, want %q", written, got, want)
		}
	}
}
