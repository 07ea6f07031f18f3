package patches

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

const devNull = "/dev/null"

// readName splits the text after "--- " into the name and what follows it. As in GNU patch, an
// unquoted name may hold spaces only if a tab ends it.
func readName(text []byte) (name string, stamp []byte, quoted bool) {
	text = bytes.TrimLeft(trimEOL(text), " \t")
	if name, rest, ok := unquote(text); ok {
		return name, rest, true
	}
	name, _, _ = strings.Cut(string(text), choice(slices.Contains(text, '\t'), "\t", " "))
	name = strings.TrimRight(name, " ")
	return name, text[len(name):], false
}

// unquote reads a C string at the start of text. Bytes that are not UTF-8 stay as they are.
func unquote(text []byte) (name string, rest []byte, ok bool) {
	if len(text) == 0 || text[0] != '"' {
		return "", nil, false
	}
	var out []byte
	for s := string(text[1:]); s != ""; {
		switch s[0] {
		case '"':
			return string(out), text[len(text)-len(s)+1:], true
		case '\\':
			c, _, tail, err := strconv.UnquoteChar(s, '"')
			if err != nil || c > 0xff {
				return "", nil, false
			}
			out, s = append(out, byte(c)), tail
		default:
			out, s = append(out, s[0]), s[1:]
		}
	}
	return "", nil, false
}

// QuoteName returns name as GNU diff writes it in a name line: in C quotes if it holds a space, a
// quote, a backslash, or a byte outside printable ASCII.
func QuoteName(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }) {
		return name
	}
	out := []byte{'"'}
	for _, c := range []byte(name) {
		switch i := strings.IndexByte("\a\b\t\n\v\f\r\"\\", c); {
		case i >= 0:
			out = append(out, '\\', `abtnvfr"\`[i])
		case c < ' ' || c > '~':
			out = fmt.Appendf(out, `\%03o`, c)
		default:
			out = append(out, c)
		}
	}
	return string(append(out, '"'))
}

// gitNames splits the text after "diff --git ". Unquoted names with spaces can be told apart only
// when they are equally long; a rename gives its names again on lines of their own.
func gitNames(text []byte) (oldName, newName string, quoted bool) {
	text = trimEOL(text)
	if first, rest, ok := unquote(text); ok {
		return first, wholeName(bytes.TrimLeft(rest, " ")), true
	}
	if i := bytes.Index(text, []byte(` "`)); i >= 0 {
		return string(text[:i]), wholeName(text[i+1:]), true
	}
	if mid := len(text) / 2; len(text)%2 == 1 && text[mid] == ' ' {
		return string(text[:mid]), string(text[mid+1:]), false
	}
	first, second, _ := strings.Cut(string(text), " ")
	return first, second, false
}

// wholeName reads a name, quoted or not, that fills the rest of a line.
func wholeName(text []byte) string {
	if name, _, ok := unquote(text); ok {
		return name
	}
	return string(trimEOL(text))
}

// isEpoch reports whether a time stamp is the start of 1970 in some zone, which is how diff -N marks
// an absent file.
func isEpoch(stamp []byte) bool {
	s := string(bytes.TrimSpace(stamp))
	return strings.HasPrefix(s, "1970-01-01") || strings.HasPrefix(s, "1969-12-31") ||
		strings.HasPrefix(s, "Thu Jan  1") && strings.Contains(s, " 1970") ||
		strings.HasPrefix(s, "Wed Dec 31") && strings.Contains(s, " 1969")
}

// stripName removes n leading components. A run of slashes counts as one.
func stripName(name string, n int) string {
	for range n {
		_, rest, ok := strings.Cut(name, "/")
		if !ok {
			return ""
		}
		name = strings.TrimLeft(rest, "/")
	}
	return name
}

// staysInside reports whether name can only mean a path below the root.
func staysInside(name string) bool {
	return !path.IsAbs(name) && !strings.Contains("/"+name+"/", "/../") && !strings.Contains(name, "\x00")
}

// shortestName picks as GNU patch does: fewest components, then shortest, then first.
func shortestName(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return slices.MinFunc(names, func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), len(a)-len(b))
	})
}

const (
	gitTypeMask = 0o170000
	gitSymlink  = 0o120000
)

func readGitMode(text []byte) fs.FileMode {
	mode, err := strconv.ParseUint(string(bytes.TrimSpace(text)), 8, 32)
	switch {
	case err != nil:
		return 0
	case mode&gitTypeMask == gitSymlink:
		return fs.ModeSymlink | fs.ModePerm
	}
	return fs.FileMode(mode).Perm()
}

func gitMode(mode fs.FileMode) string {
	switch {
	case mode&fs.ModeSymlink != 0:
		return "120000"
	case mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}
