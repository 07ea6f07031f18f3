package scan

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/internal/clex"
)

// wordSet turns most words away by their first byte and length, which is much faster than hashing them.
type wordSet struct {
	words   map[string]bool
	lengths [256]uint64
}

func (s *wordSet) add(word string) {
	if s.words == nil {
		s.words = map[string]bool{}
	}
	s.words[word] = true
	s.lengths[word[0]] |= 1 << (len(word) % 64)
}

func (s *wordSet) has(word string) bool {
	return word != "" && s.lengths[word[0]]&(1<<(len(word)%64)) != 0 && s.words[word]
}

// isLibraryNamespace reports whether a name is the outermost namespace of one of the toolkits' C++ libraries.
func isLibraryNamespace(name string) bool {
	switch name {
	case "cub", "thrust", "cuda", "cooperative_groups", "hipcub", "rocprim":
		return true
	}
	return false
}

// isVendorPrefix reports whether a word begins as the toolkits' names do.
func isVendorPrefix(word string) bool {
	switch word[:min(2, len(word))] {
	case "cu", "CU", "hi", "HI", "ro", "nv", "np", "PF":
		return true
	}
	return false
}

// skimmed is what a quick look at a source's words shows. Comments and strings count too.
type skimmed struct {
	words    []string // the watched ones, each once
	defined  []string // those that follow "define"
	aliased  []string // the watched ones that a macro or a typedef seems to give another name
	includes []string
	pastes   bool // it seems to paste a toolkit's name together with ##
	opens    bool // it seems to use a library's namespace, or to give it another name
}

func skim(text string) (s skimmed) {
	set := watched()
	seen := map[string]bool{}
	note := func(word string) {
		if set.has(word) && !seen[word] {
			s.words, seen[word] = append(s.words, word), true
		}
	}
	var before [2]string
	eachWord(text, func(start, end int) {
		word := text[start:end]
		switch {
		case before[1] == "define":
			s.defined = append(s.defined, word)
		case word == "include":
			line, _, _ := strings.Cut(text[end:min(len(text), end+256)], "\n")
			if from := strings.IndexAny(line, `<"`) + 1; from > 0 {
				included := line[from : from+max(0, strings.IndexAny(line[from:], `>"`))]
				s.includes = append(s.includes, included)
				note(included)
			}
		case isLibraryNamespace(word):
			s.opens = s.opens || before[0] == "namespace" || before == [2]string{"using", "namespace"}
			for depth := 0; depth < maxQualifiers && strings.HasPrefix(text[end:], "::"); depth++ {
				for end += 2; end < len(text) && clex.IsWordByte(text[end]); {
					end++
				}
				note(text[start:end])
			}
		case set.has(word):
			note(word)
			if before[0] == "define" || before[0] == "using" || slices.Contains(before[:], "typedef") {
				s.aliased = append(s.aliased, word)
			}
		}
		s.pastes = s.pastes || isVendorPrefix(word) && strings.HasPrefix(strings.TrimLeft(text[end:], " "), "##")
		before = [2]string{before[1], word}
	})
	return s
}

// holdsAny reports whether text holds any of the words.
func (s *wordSet) holdsAny(text string) (found bool) {
	const fewerThanAPass = 8 // searching for one word is that much faster than looking at each
	if len(s.words) < fewerThanAPass {
		for word := range s.words {
			found = found || strings.Contains(text, word)
		}
		if !found {
			return false
		}
		found = false
	}
	eachWord(text, func(start, end int) { found = found || s.has(text[start:end]) })
	return found
}
