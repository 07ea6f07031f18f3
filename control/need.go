package control

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpudeb/gpudeb/control/relation"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/gpu"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/suggest"
)

// toolkitNames lists the needs that Toolkit and Only-For can name.
func toolkitNames() []string { return namesOf(gpu.Needs()) }

func namesOf(needs []gpu.Need) []string {
	return lists.Map(needs, func(need gpu.Need) string { return need.Name })
}

// needNamed describes one of toolkitNames.
func needNamed(name string) gpu.Need { return gpu.Needs()[slices.Index(toolkitNames(), name)] }

// parseNeeds reads relations over the given names, whose versions are upstream's release numbers.
func parseNeeds(text string, names []string) (relation.List, finding.List) {
	needs, err := relation.Parse(strings.ToLower(text))
	if err != nil {
		return nil, finding.List{finding.Errorf("relation-syntax", "%v", err).Remedyf("write it as in: cuda (>= 11.0), nccl")}
	}
	problems := checkNeedCount(needs)
	if problems != nil {
		return nil, problems
	}
	for _, need := range needs.Relations() {
		switch {
		case !slices.Contains(names, need.Name):
			problems = append(problems, finding.Errorf("unknown-toolkit", "unknown toolkit %.80q", need.Name).
				Remedyf("%s", needHint(need.Name, names)))
		case need.Qualifier != "" || len(need.Archs)+len(need.Profiles) > 0:
			problems = append(problems, finding.Errorf("relation-syntax",
				"%s: a toolkit takes only a release, not an architecture or a profile", need))
		case need.Op != "" && leadingNumbers(need.Version) != need.Version:
			problems = append(problems, finding.Errorf("relation-syntax", "%.80q is not a release number", need.Version).
				Remedyf("write upstream's numbers, as in: cuda (>= 11.0), debian (<< 13)"))
		}
	}
	return needs, problems
}

func checkNeedCount(needs relation.List) finding.List {
	if len(needs.Relations()) > limits.Choices {
		return finding.List{limits.TooMany("relations in the field", limits.Choices)}
	}
	return nil
}

func needHint(word string, names []string) string {
	stem := strings.TrimRight(word, "0123456789.-")
	switch release := strings.Trim(word[len(stem):], "-"); {
	case word == gpu.HIP.Descriptor().Label:
		return "did you mean hip?"
	case release != "" && slices.Contains(names, stem):
		return "did you mean " + stem + " (= " + strings.ReplaceAll(release, "-", ".") + ")?"
	case recognise(word).Name != "":
		return "did you mean " + recognise(word).Name + "? gpudeb finds the packages"
	}
	return suggest.Hint(word, names)
}

// leadingNumbers returns the dotted numbers at the start of a version, after any epoch.
func leadingNumbers(version string) string {
	version = version[strings.IndexByte(version, ':')+1:]
	numbers := version[:len(version)-len(strings.TrimLeft(version, "0123456789."))]
	numbers, _, _ = strings.Cut(numbers, "..")
	return strings.Trim(numbers, ".")
}

// allows compares a release with a need's bound as far as both are spelled out: (= 12) and (<= 12.4) admit 12.4.1.
func allows(need relation.Relation, release string) bool {
	have, want := strings.Split(release, "."), strings.Split(need.Version, ".")
	precision := min(len(have), len(want))
	need.Version = strings.Join(want[:precision], ".")
	return need.Allows(strings.Join(have[:precision], "."))
}

// bounded returns the relations that hold a package to the releases that need allows, by their first two numbers.
// Later numbers mean something else in the version of a CUDA package.
func bounded(name string, need relation.Relation) relation.List {
	numbers := strings.Split(need.Version, ".")
	finer := len(numbers) > 2
	numbers = numbers[:min(len(numbers), 2)]
	release := strings.Join(numbers, ".")
	last, _ := strconv.Atoi(numbers[len(numbers)-1])
	next := strings.Join(append(numbers[:len(numbers)-1], strconv.Itoa(last+1)), ".")
	on := func(op, version string) relation.Alternatives {
		return relation.Alternatives{{Name: name, Op: op, Version: version}}
	}
	switch {
	case need.Op == ">=", need.Op == ">>" && finer:
		return relation.List{on(">=", release)}
	case need.Op == ">>":
		return relation.List{on(">=", next)}
	case need.Op == "<=", need.Op == "<<" && finer:
		return relation.List{on("<<", next)}
	case need.Op == "<<":
		return relation.List{on("<<", release)}
	case need.Op == "=":
		return relation.List{on(">=", release), on("<<", next)}
	}
	return relation.Names(name)
}
