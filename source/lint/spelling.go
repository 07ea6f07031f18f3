package lint

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gpudeb/gpudeb/finding"
)

// LintianSpelling is where lintian, if it is installed, keeps its lists of "wrong||right".
const LintianSpelling = "/usr/share/lintian/data/spelling"

// checkSpelling passes over the patches that are about spelling, since they quote the mistakes.
func (l *linter) checkSpelling(listed []*patch) {
	users := map[string][]*patch{}
	texts := map[*patch]string{}
	for _, p := range listed {
		if p.header == nil || l.Spelling == "" {
			continue
		}
		summary, long := p.header.Description()
		words := strings.Fields(summary + " " + long)
		text := strings.Join(words, " ")
		if about := strings.ToLower(p.entry.Name + " " + text); strings.Contains(about, "typo") || strings.Contains(about, "spelling") {
			continue
		}
		texts[p] = text
		for _, word := range words {
			word = strings.Trim(strings.TrimRight(word, ".,;:?!"), "()[]")
			if len(word) < 2 || word[1:] != strings.ToLower(word[1:]) { // an acronym or an identifier
				continue
			}
			if word = strings.ToLower(word); len(users[word]) == 0 || users[word][len(users[word])-1] != p {
				users[word] = append(users[word], p)
			}
		}
	}
	if len(texts) == 0 {
		return
	}
	l.eachCorrection("corrections", func(wrong, right string) {
		for _, p := range users[wrong] {
			p.reportSpelling(wrong, right)
		}
	})
	l.eachCorrection("corrections-multiword", func(wrong, right string) { findPhrase(texts, users, wrong, right) })
}

// findPhrase compiles a phrase's pattern only if some description may have it.
func findPhrase(texts map[*patch]string, users map[string][]*patch, wrong, right string) {
	for _, word := range strings.Fields(strings.TrimPrefix(wrong, "(?i)")) {
		if len(word) > 1 && regexp.QuoteMeta(word) == word && users[strings.ToLower(word)] == nil {
			return
		}
	}
	pattern, err := regexp.Compile(`\b(?:` + wrong + `)\b`)
	if err != nil {
		return // it needs Perl
	}
	for p, text := range texts {
		if found := pattern.FindString(text); found != "" {
			p.reportSpelling(found, right)
		}
	}
}

func (l *linter) eachCorrection(list string, visit func(wrong, right string)) {
	data, _ := os.ReadFile(filepath.Join(l.Spelling, list))
	for line := range strings.Lines(string(data)) {
		if wrong, right, found := strings.Cut(line, "||"); found && line[0] != '#' {
			visit(wrong, strings.TrimSpace(right))
		}
	}
}

func (p *patch) reportSpelling(wrong, right string) {
	p.report(finding.Infof("spelling-error-in-patch-description", "%q may be meant as %q", wrong, right).At(p.Name, 0))
}
