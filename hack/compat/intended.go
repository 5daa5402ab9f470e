package main

import (
	"fmt"
	"slices"
	"strings"
)

// intendedBreak is a break that is made on purpose.
type intendedBreak struct {
	// message is the line that this command prints for it.
	message string
	// keywords must all be on one line of CHANGELOG.md, in a version after the last release.
	keywords []string
}

// review returns a problem for each break that is not intended, and for each intended one that does not occur or is not announced.
func review(found []string, intended []intendedBreak, changes string) (problems []string) {
	for _, message := range found {
		if !slices.ContainsFunc(intended, func(b intendedBreak) bool { return b.message == message }) {
			problems = append(problems, message)
		}
	}
	for _, b := range intended {
		if !slices.Contains(found, b.message) {
			problems = append(problems, "listed as intended, but does not occur: "+b.message)
		}
		if !b.announcedIn(changes) {
			problems = append(problems, fmt.Sprintf("listed as intended, but no new line of CHANGELOG.md has the key words %q: %s", b.keywords, b.message))
		}
	}
	return problems
}

// announcedIn is false for a break without key words, which any text would match.
func (b intendedBreak) announcedIn(changes string) bool {
	return len(b.keywords) > 0 && slices.ContainsFunc(strings.Split(changes, "\n"), func(line string) bool {
		return !slices.ContainsFunc(b.keywords, func(keyword string) bool { return keyword == "" || !strings.Contains(line, keyword) })
	})
}

// changesSince returns the part of the changelog above a version's heading. It is empty if there is no such heading.
func changesSince(changelog, version string) string {
	if newer, _, found := strings.Cut(changelog, "\n## "+version+"\n"); found {
		return newer
	}
	return ""
}
