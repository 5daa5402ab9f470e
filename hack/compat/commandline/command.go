// Package commandline compares the commands and flags of two source trees.
package commandline

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Command is what a script can depend on in a cobra command. Help texts are no part of it.
type Command struct {
	Name    string
	Aliases []string
	// Flags includes the inherited, hidden and deprecated ones.
	Flags       map[string]Flag
	Subcommands []Command
}

// Flag is what a script can depend on in a flag.
type Flag struct {
	Shorthand, Type, Default string
	// Implied is the value of a flag that is given without one.
	Implied  string
	Required bool
}

// Describe returns a command and all its subcommands.
func Describe(command *cobra.Command) Command {
	command.InitDefaultHelpFlag()
	described := Command{Name: command.Name(), Aliases: command.Aliases, Flags: map[string]Flag{}}
	add := func(flag *pflag.Flag) {
		_, required := flag.Annotations[cobra.BashCompOneRequiredFlag]
		described.Flags[flag.Name] = Flag{
			Shorthand: flag.Shorthand, Type: flag.Value.Type(), Default: flag.DefValue, Implied: flag.NoOptDefVal, Required: required,
		}
	}
	command.InheritedFlags().VisitAll(add)
	command.LocalFlags().VisitAll(add)
	for _, subcommand := range command.Commands() {
		described.Subcommands = append(described.Subcommands, Describe(subcommand))
	}
	return described
}
