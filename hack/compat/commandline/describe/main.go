// Command describe prints the commands and flags of the three programs as JSON.
// hack/compat also reads what the last release's copy prints, so the JSON must stay readable.
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	componentcli "k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register" // Adds flags, as in cmd/apiserver.

	"github.com/dc-apiserver/dc-apiserver/hack/compat/commandline"
	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver"
	"github.com/dc-apiserver/dc-apiserver/pkg/cli"
	"github.com/dc-apiserver/dc-apiserver/pkg/deployer"
)

func main() {
	programs := []commandline.Command{
		describe(deployer.NewCommand(), (*cobra.Command).Execute),
		describe(cli.NewCommand(genericiooptions.NewTestIOStreamsDiscard()), (*cobra.Command).Execute),
		describe(apiserver.NewCommand(context.Background()), componentcli.RunNoErrOutput),
	}
	if err := json.NewEncoder(os.Stdout).Encode(programs); err != nil {
		log.Fatal(err)
	}
}

// describe first runs --help the way the program's main does, because cobra and component-base add flags and commands only then.
func describe(command *cobra.Command, execute func(*cobra.Command) error) commandline.Command {
	command.SetArgs([]string{"--help"})
	command.SetOut(io.Discard)
	if err := execute(command); err != nil {
		log.Fatal(err)
	}
	return commandline.Describe(command)
}
