// Command apiserver serves apps.openshift.io/v1 and runs its controllers.
package main

import (
	"os"

	genericapiserver "k8s.io/apiserver/pkg/server"
	componentcli "k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"
	_ "k8s.io/component-base/metrics/prometheus/clientgo"
	_ "k8s.io/component-base/metrics/prometheus/workqueue"

	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver"
)

func main() {
	os.Exit(componentcli.Run(apiserver.NewCommand(genericapiserver.SetupSignalContext())))
}
