package faults

import (
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

// previewWhileDown replaces every pod while no server runs: during the preview, and again after the switch.
func previewWhileDown(r rig) {
	r.Run("kubectl create service clusterip web --tcp=80")
	r.Deploy(fixture.Config("web", fixture.Release("{service: web, steps: [{pods: 100%, traffic: 0%, approve: true}, {traffic: 100%, approve: true}]}")))
	r.Edit("web", fixture.Version(2))
	r.AwaitsApproval("web", 2)
	r.Until("new pods get the label", func() bool { return r.Revision("web-2").LabelsNewPods() })

	replacePods := func(want string) {
		r.Run("kubectl delete pod -l deployment")
		const pods = `kubectl get pods -o jsonpath={.items[*].status.phase},{.items[*].status.conditions[?(@.type=="Ready")].status}`
		r.Until("the pods are "+want, func() bool { return r.Run(pods) == want })
		harness.Equal(r, "pods behind the Service web-2", len(r.PodUIDs(revision.EndpointLabel+"=web-2")), 1)
	}
	r.crash(func() { replacePods("Running Running,True False") })
	r.Run("kubectl dc approve web")
	r.Says("web", appsv1.DeploymentProgressing, "it is at step 2")
	r.crash(func() { replacePods("Running Running,True True") })
}
