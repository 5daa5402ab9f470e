package commandline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// compare lists the breaks among the subcommands of parent, which is empty for the programs themselves.
func compare(parent string, released, current []Command) []string {
	var breaks []string
	for _, old := range released {
		for _, name := range old.names() {
			path := strings.TrimSpace(parent + " " + name)
			index := slices.IndexFunc(current, func(command Command) bool { return slices.Contains(command.names(), name) })
			if index < 0 {
				breaks = append(breaks, path+": command removed")
				continue
			}
			breaks = append(breaks, compareFlags(path, old.Flags, current[index].Flags)...)
			breaks = append(breaks, compare(path, old.Subcommands, current[index].Subcommands)...)
		}
	}
	return breaks
}

func (c Command) names() []string { return append([]string{c.Name}, c.Aliases...) }

func compareFlags(path string, released, current map[string]Flag) []string {
	var breaks []string
	for _, name := range slices.Sorted(maps.Keys(released)) {
		old := released[name]
		flag, kept := current[name]
		if !kept {
			breaks = append(breaks, fmt.Sprintf("%s --%s: flag removed", path, name))
			continue
		}
		unchanged := func(what, before, after string) {
			if before != after {
				breaks = append(breaks, fmt.Sprintf("%s --%s: %s changed from %q to %q", path, name, what, before, after))
			}
		}
		if old.Shorthand != "" {
			unchanged("shorthand", old.Shorthand, flag.Shorthand)
		}
		unchanged("type", old.Type, flag.Type)
		unchanged("default", old.Default, flag.Default)
		unchanged("implied value", old.Implied, flag.Implied)
	}
	for _, name := range slices.Sorted(maps.Keys(current)) {
		if current[name].Required && !released[name].Required {
			breaks = append(breaks, fmt.Sprintf("%s --%s: flag is now required", path, name))
		}
	}
	return breaks
}
