package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReview(t *testing.T) {
	const (
		changelog = `# Changelog

## 1.1.0

- The flag --port is removed.
- The flag --host takes a list.

## 1.0.0

- The flag --old is removed.
`
		port = "serve --port: flag removed"
		host = "serve --host: flag removed"
	)
	listed := func(keywords ...string) []intendedBreak { return []intendedBreak{{message: port, keywords: keywords}} }
	unannounced := func(keywords string) []string {
		return []string{"listed as intended, but no new line of CHANGELOG.md has the key words " + keywords + ": " + port}
	}
	for name, test := range map[string]struct {
		found    []string
		intended []intendedBreak
		since    string
		want     []string
	}{
		"no break":                   {since: "1.0.0"},
		"listed and announced":       {[]string{port}, listed("--port", "removed"), "1.0.0", nil},
		"not listed":                 {[]string{port}, nil, "1.0.0", []string{port}},
		"only another is listed":     {[]string{port, host}, listed("--port"), "1.0.0", []string{host}},
		"listed but does not occur":  {nil, listed("--port"), "1.0.0", []string{"listed as intended, but does not occur: " + port}},
		"a key word is missing":      {[]string{port}, listed("--port", "renamed"), "1.0.0", unannounced(`["--port" "renamed"]`)},
		"key words on two lines":     {[]string{port}, listed("--host", "removed"), "1.0.0", unannounced(`["--host" "removed"]`)},
		"announced by an old one":    {[]string{port}, listed("--old"), "1.0.0", unannounced(`["--old"]`)},
		"no key words":               {[]string{port}, listed(), "1.0.0", unannounced(`[]`)},
		"an empty key word":          {[]string{port}, listed(""), "1.0.0", unannounced(`[""]`)},
		"the release has no heading": {[]string{port}, listed("--port"), "0.9.0", unannounced(`["--port"]`)},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, review(test.found, test.intended, changesSince(changelog, test.since))); diff != "" {
				t.Errorf("problems (-want +got):\n%s", diff)
			}
		})
	}
}
