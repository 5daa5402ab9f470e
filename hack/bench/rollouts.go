package main

import (
	"fmt"
	"math"
	"os"
	"time"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

// The kubelet notices containers once a second, so short rollouts of real pods need many runs.
var workloads = []workload{
	{"real-1", 1, 1, true, 21}, {"real-10", 1, 10, true, 7},
	{"sim-100", 1, 100, false, 5}, {"sim-fleet-50", 50, 2, false, 5}, {"sim-fleet-500", 500, 2, false, 1},
}

var (
	withDeployerPod   = setting{metadata: fmt.Sprintf(`"annotations":{%q:%q}`, extension.ExecutorAnnotation, extension.Pod)}
	withDefaultPeriod = setting{
		metadata: fmt.Sprintf(`"annotations":{%q:null}`, extension.ExecutorAnnotation),
		spec:     `"strategy":{"rollingParams":{"updatePeriodSeconds":null}},`,
	}
)

// comparison is the median time of a workload's rollouts, as configs and as Deployments.
type comparison struct {
	workload
	config, deployment time.Duration
}

func (c comparison) ratio() float64 { return c.config.Seconds() / c.deployment.Seconds() }

func (b *bench) rollouts() {
	fmt.Println("\nRollouts in seconds, and their writes (targets: ratio 1.25 and 1.05 in the mean, deployer pod +3 s, ratio of writes 1.5, no LIST)")
	fmt.Printf("%-14s %7s %10s %6s %14s %12s %14s %6s %5s\n", "", "config", "Deployment", "ratio", "default period", "deployer pod", "writes", "ratio", "LISTs")
	var compared []comparison
	for _, w := range workloads {
		if w.real && b.local != nil {
			fmt.Printf("%-14s needs real nodes: sudo hack/with-cluster.sh make bench\n", w.name)
		} else {
			compared = append(compared, b.compare(w))
		}
	}
	product := 1.0
	for _, c := range compared {
		product *= c.ratio()
	}
	fmt.Printf("%-33s %6.2f\n", "geometric mean", math.Pow(product, 1/float64(len(compared))))
	if b.chartFile != "" {
		check(os.WriteFile(b.chartFile, chart(compared), 0o644))
	}
}

func (b *bench) compare(w workload) comparison {
	configs, deployments := b.newFleet(&configResource, w), b.newFleet(&deploymentResource, w)
	var own, native []time.Duration
	before := b.requests()
	for range w.runs {
		own, native = append(own, configs.typical(1, w.count)), append(native, deployments.typical(1, w.count))
	}
	made, rollouts := b.requests().minus(before), float64(w.runs*w.count)
	result := comparison{w, median(own), median(native)}

	inPod := "-"
	if w.real {
		configs.setting = withDeployerPod
		inPod = fmt.Sprintf("%+.2f", (configs.typical(w.runs, w.count) - result.config).Seconds())
	}
	configs.setting = withDefaultPeriod
	paced := configs.typical(w.runs, w.count)

	fmt.Printf("%-14s %7.2f %10.2f %6.2f %14.2f %12s %14s %6.2f %5.0f\n", w.name, result.config.Seconds(), result.deployment.Seconds(), result.ratio(),
		paced.Seconds(), inPod, fmt.Sprintf("%.1f : %.1f", made.configWrites/rollouts, made.deploymentWrites/rollouts), made.configWrites/made.deploymentWrites, made.lists)
	b.disband(configs, deployments)
	return result
}
