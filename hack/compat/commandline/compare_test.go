package commandline

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// program is "tool snapshot save", where save has the alias backup.
type program struct{ root, snapshot, save *cobra.Command }

func newProgram() program {
	p := program{&cobra.Command{Use: "tool"}, &cobra.Command{Use: "snapshot"}, &cobra.Command{Use: "save", Aliases: []string{"backup"}}}
	p.root.AddCommand(p.snapshot)
	p.snapshot.AddCommand(p.save)
	p.root.Flags().IntP("port", "p", 80, "The port")
	p.root.Flags().String("mode", "", "The mode")
	p.snapshot.PersistentFlags().String("dir", "/data", "The folder")
	return p
}

func (p program) port() *pflag.Flag { return p.root.Flags().Lookup("port") }

func TestCompare(t *testing.T) {
	for name, test := range map[string]struct {
		change func(program)
		want   []string
	}{
		"additions": {change: func(p program) {
			p.root.AddCommand(&cobra.Command{Use: "migrate"})
			p.save.Flags().Bool("quiet", false, "")
			p.snapshot.Aliases = []string{"snap"}
			p.root.Flags().Lookup("mode").Shorthand = "m"
		}},
		"reworded help":   {change: func(p program) { p.port().Usage, p.save.Short = "The `NUMBER` to listen on", "Save it" }},
		"deprecated flag": {change: func(p program) { utilruntime.Must(p.root.Flags().MarkDeprecated("port", "use --address")) }},
		"old name kept as an alias": {change: func(p program) {
			p.snapshot.Use, p.snapshot.Aliases = "store", []string{"snapshot"}
		}},
		"removed command": {func(p program) { p.root.RemoveCommand(p.snapshot) }, []string{"tool snapshot: command removed"}},
		"removed alias":   {func(p program) { p.save.Aliases = nil }, []string{"tool snapshot backup: command removed"}},
		"removed flags":   {func(p program) { p.root.ResetFlags() }, []string{"tool --mode: flag removed", "tool --port: flag removed"}},
		"flag no longer inherited": {func(p program) {
			p.snapshot.ResetFlags()
			p.snapshot.Flags().String("dir", "/data", "")
		}, []string{"tool snapshot save --dir: flag removed", "tool snapshot backup --dir: flag removed"}},
		"changed shorthand": {func(p program) { p.port().Shorthand = "P" }, []string{`tool --port: shorthand changed from "p" to "P"`}},
		"removed shorthand": {func(p program) { p.port().Shorthand = "" }, []string{`tool --port: shorthand changed from "p" to ""`}},
		"changed type": {func(p program) { p.port().Value = p.root.Flags().Lookup("mode").Value },
			[]string{`tool --port: type changed from "int" to "string"`}},
		"changed default": {func(p program) { p.port().DefValue = "443" }, []string{`tool --port: default changed from "80" to "443"`}},
		"optional value":  {func(p program) { p.port().NoOptDefVal = "1" }, []string{`tool --port: implied value changed from "" to "1"`}},
		"new required flag": {func(p program) {
			p.root.Flags().String("token", "", "")
			utilruntime.Must(p.root.MarkFlagRequired("token"))
		}, []string{"tool --token: flag is now required"}},
	} {
		t.Run(name, func(t *testing.T) {
			current := newProgram()
			test.change(current)
			got := compare("", []Command{Describe(newProgram().root)}, []Command{Describe(current.root)})
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("breaks (-want +got):\n%s", diff)
			}
		})
	}
}
