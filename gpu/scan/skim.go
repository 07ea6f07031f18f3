package scan

import (
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/gpu/internal/api"
)

// wordSet turns most words away by three of their bytes and their length, which is much faster than hashing them.
type wordSet struct {
	words   map[string]bool
	lengths [1 << 12]uint64
}

func (s *wordSet) bit(word string) (lengths *uint64, bit uint64) {
	at := uint(word[0])<<5 ^ uint(word[len(word)/2])<<2 ^ uint(word[len(word)-1])*67
	return &s.lengths[at%uint(len(s.lengths))], 1 << (len(word) % 64)
}

func (s *wordSet) add(word string) {
	if s.words == nil {
		s.words = map[string]bool{}
	}
	lengths, bit := s.bit(word)
	s.words[word], *lengths = true, *lengths|bit
}

func (s *wordSet) has(word string) bool {
	if word == "" {
		return false
	}
	lengths, bit := s.bit(word)
	return *lengths&bit != 0 && s.words[word]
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
	declared []string // the watched intrinsics that seem to follow a type
	includes []string
	library  []string // the names in the libraries' namespaces, each once
	pastes   bool     // it seems to paste a toolkit's name together with ##
	opens    bool     // it seems to use a library's namespace, or to give it another name
	extends  bool     // it seems to open such a namespace
}

// namesLibrary reports whether the name that a text begins with, such as mine::cuda, has a library's namespace in it.
func namesLibrary(text string) bool {
	text = strings.TrimLeft(text, " ")
	for depth, found := 0, true; found && depth < maxAliasChain; depth++ {
		end := wordEnd(text, 0)
		if isLibraryNamespace(text[:end]) {
			return true
		}
		text, found = strings.CutPrefix(text[end:], "::")
	}
	return false
}

func skim(text string) (s skimmed) {
	set := watched()
	seen := map[string]bool{}
	note := func(word string) {
		if !seen[word] {
			s.words, seen[word] = append(s.words, word), true
		}
	}
	var before [2]string
	previous := 0 // where the last word ended
	eachWord(text, func(start, end int) {
		word := text[start:end]
		switch {
		case before[1] == "define":
			s.defined = append(s.defined, word)
			if set.has(word) && handRulesByWord()[word] != nil {
				note(word)
			}
		case word == "namespace":
			s.extends = s.extends || namesLibrary(text[end:])
		case word == "include":
			line, _, _ := strings.Cut(text[end:min(len(text), end+256)], "\n")
			if from := strings.IndexAny(line, `<"`) + 1; from > 0 {
				included := line[from : from+max(0, strings.IndexAny(line[from:], `>"`))]
				s.includes = append(s.includes, included)
				if set.has(included) || api.IsListed(included) {
					note(included)
				}
			}
		case isLibraryNamespace(word):
			s.opens = s.opens || before[0] == "namespace" || before == [2]string{"using", "namespace"}
			for depth := 0; depth < maxQualifiers && strings.HasPrefix(text[end:], "::"); depth++ {
				end = wordEnd(text, end+2)
				if name := text[start:end]; !seen[name] {
					s.library, seen[name] = append(s.library, name), true
					if set.has(name) {
						s.words = append(s.words, name)
					}
				}
			}
		case isHalf(word) && slices.Contains(before[:], "operator"):
			note("operator")
		case set.has(word):
			note(word)
			if before[0] == "define" || before[0] == "using" || slices.Contains(before[:], "typedef") {
				s.aliased = append(s.aliased, word)
			}
			if isIntrinsic(word) && strings.TrimSpace(text[previous:start]) == "" && before[1] != "return" {
				s.declared = append(s.declared, word)
			}
		}
		s.pastes = s.pastes || isVendorPrefix(word) && strings.HasPrefix(strings.TrimLeft(text[end:], " "), "##")
		before, previous = [2]string{before[1], word}, start+len(word)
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
