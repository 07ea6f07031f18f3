package quilt

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/patches"
)

// patchOptions adds the entry's options to base.
func (e Entry) patchOptions(base patches.Options) patches.Options {
	base.Strip, base.Reverse = 1, false
	options, _ := ParsePatchOptions(e.Options, base)
	return options
}

// ParsePatchOptions adds GNU patch's options to base, and returns the words that it does not know.
func ParsePatchOptions(words []string, base patches.Options) (options patches.Options, unknown []string) {
	if len(words) == 0 {
		return base, nil
	}
	flags := map[string]*bool{
		"-R": &base.Reverse, "--reverse": &base.Reverse, "-E": &base.RemoveEmpty, "--remove-empty-files": &base.RemoveEmpty,
		"-l": &base.IgnoreSpace, "--ignore-whitespace": &base.IgnoreSpace, "--binary": &base.Binary,
		"--reject-format=unified": &base.UnifiedRejects, "--unified-reject-files": &base.UnifiedRejects,
	}
	numbers := []struct {
		short, long string
		value       *int
	}{{"-p", "--strip", &base.Strip}, {"-F", "--fuzz", &base.Fuzz}}
words:
	for i := 0; i < len(words); i++ {
		word := words[i]
		if flag := flags[word]; flag != nil {
			*flag = true
			continue
		}
		for _, option := range numbers {
			text := strings.TrimPrefix(strings.TrimPrefix(word, option.long+"="), option.short)
			detached := (word == option.short || word == option.long) && i+1 < len(words)
			if detached {
				i++
				text = words[i]
			}
			if n, err := strconv.Atoi(text); err == nil && n >= 0 && text != word {
				*option.value = n
				continue words
			}
		}
		if !slices.Contains([]string{"-pab", "-f", "--force", "-t", "--batch", "-N", "--forward", "-u", "--unified", "--no-backup-if-mismatch"}, word) {
			unknown = append(unknown, word)
		}
	}
	return base, unknown
}
