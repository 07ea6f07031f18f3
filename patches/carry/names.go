package carry

import (
	"bytes"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
)

const shortestName = 3

// checkNames objects to a merge that uses a name the old release had and the new one has not.
func (c *carrier) checkNames() error {
	for _, f := range c.files {
		used := map[string]*edit{}
		for _, e := range f.edits {
			if e.state == placed && isCode(e.target.name) {
				for name := range names(f.added(e)) {
					if !bytes.HasPrefix(name, []byte("__")) || !bytes.HasSuffix(name, []byte("__")) { // the compiler's own
						used[string(name)] = e
					}
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(used)) {
			e := used[name]
			gone, err := c.Survey.removed(name, f.base.data, e.target.text.data)
			if err != nil {
				return err
			}
			if gone {
				c.obstaclef("%s:%d uses %s, which %s has removed", e.target.name, e.splice.first+1, name, c.Ours)
			}
		}
	}
	return nil
}

// isCode tells a file in which a word must be defined somewhere from one that is prose.
func isCode(name string) bool {
	base := strings.ToLower(strings.TrimSuffix(path.Base(name), ".in"))
	switch ext := strings.TrimPrefix(path.Ext(base), "."); ext {
	case "md", "rst", "texi", "texinfo", "pod", "po", "pot", "man", "mdoc", "html", "sgml", "adoc", "tex", "info":
		return false
	case "txt":
		return base == "cmakelists.txt"
	case "":
		return !slices.Contains([]string{"readme", "news", "changelog", "changes", "authors", "todo", "install"}, base)
	default:
		return ext[0] < '1' || ext[0] > '9'
	}
}

// names yields the identifiers in lines of code, leaving out comments and double-quoted text.
func names(keys [][]byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		inComment := false
		for _, key := range keys {
			var code []byte
			code, inComment = withoutProse(key, inComment)
			for token := range tokens(code) {
				if len(token) >= shortestName && token[0] > '9' && !yield(token) {
					return
				}
			}
		}
	}
}

func withoutProse(line []byte, inComment bool) (code []byte, stillInComment bool) {
	if bytes.HasPrefix(line, []byte("* ")) || bytes.HasPrefix(line, []byte("dnl ")) {
		return nil, inComment && !bytes.Contains(line, []byte("*/"))
	}
	quoted := false
	for i := 0; i < len(line); i++ {
		switch pair := string(line[i:min(i+2, len(line))]); {
		case inComment:
			inComment = pair != "*/"
		case line[i] == '\\':
			i++
		case line[i] == '"' && !bytes.Contains(line, []byte("include")):
			quoted, code = !quoted, append(code, ' ')
		case quoted:
		case pair == "//" || pair == "# " || pair == "##":
			return code, false
		case pair == "/*" && (i == 0 || !isWordByte(line[i-1])):
			inComment = true
		default:
			code = append(code, line[i])
		}
	}
	return code, inComment
}

// hasName reports whether data has name as a whole word.
func hasName(data []byte, name string) bool {
	for from := 0; ; {
		i := bytes.Index(data[from:], []byte(name))
		if i < 0 {
			return false
		}
		start, end := from+i, from+i+len(name)
		if (start == 0 || !isWordByte(data[start-1])) && (end == len(data) || !isWordByte(data[end])) {
			return true
		}
		from = end
	}
}
