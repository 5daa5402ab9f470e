package stream

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var versionTag = regexp.MustCompile(`^[vV]?(\d+(?:\.\d+)*)([-_+].*)?$`)

// maxMajorDigits tells a version or a build's number from a date or a commit's hash that has only digits.
const maxMajorDigits = 5

// The classes of tags, in the order in which they are imported.
const (
	latestClass = iota
	versionClass
	longNumberClass
	otherClass
)

type tagRank struct {
	name    string
	class   int
	numbers []uint64
	suffix  string
}

func rankOf(name string) tagRank {
	match := versionTag.FindStringSubmatch(name)
	switch {
	case name == DefaultTag:
		return tagRank{name: name, class: latestClass}
	case match == nil:
		return tagRank{name: name, class: otherClass}
	}
	rank, parts := tagRank{name: name, class: versionClass, suffix: match[2]}, strings.Split(match[1], ".")
	if len(parts[0]) > maxMajorDigits {
		rank.class = longNumberClass
	}
	for _, part := range parts {
		number, _ := strconv.ParseUint(part, 10, 64) // One that is too large gives the largest.
		rank.numbers = append(rank.numbers, number)
	}
	// 1.2 usually points to the highest 1.2.x, so it goes before all of them.
	rank.numbers = append(rank.numbers, math.MaxUint64)
	return rank
}

// HighestFirst orders a repository's tags for an import that cannot take them all: latest, the versions from the highest down, and the rest by name.
func HighestFirst(names []string) []string {
	ranks := make([]tagRank, len(names))
	for i, name := range names {
		ranks[i] = rankOf(name)
	}
	slices.SortFunc(ranks, func(a, b tagRank) int {
		return cmp.Or(cmp.Compare(a.class, b.class), slices.Compare(b.numbers, a.numbers), cmp.Compare(a.suffix, b.suffix), cmp.Compare(a.name, b.name))
	})
	ordered := make([]string, len(names))
	for i, rank := range ranks {
		ordered[i] = rank.name
	}
	return ordered
}
