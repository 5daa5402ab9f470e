package faults

import (
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	policycontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/policy"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

// policyWhileDown has a rollout become due at the moment of the server's start, under a policy that it has never seen.
func policyWhileDown(r rig) {
	const frozen = "---\n{apiVersion: dc-apiserver.io/v1, kind: ReleasePolicy, metadata: {name: frozen}, spec: {namespaceSelector: {}, freezes: [{schedule: '0 * * * *', duration: 2h}]}}"
	r.Create(fixture.Config("web", fixture.EnvFrom("settings"), fixture.Annotated(extension.CopiesAnnotation, "configmaps")))
	r.Says("web", appsv1.DeploymentProgressing, "the ConfigMap settings")
	r.crash(func() {
		r.Feed("kubectl create -f -", frozen)
		r.Run("kubectl create configmap settings")
	})
	r.Says("web", appsv1.DeploymentReconciling, "Frozen")
	harness.Equal(r, "sizes", r.Sizes(), harness.Sizes{"web-1": 0})

	r.Run("kubectl delete customresourcedefinition " + policycontroller.DefinitionName)
	r.RolledOut("web", 1)
	r.UntilSucceeds("the server has defined policies again", "kubectl get customresourcedefinition "+policycontroller.DefinitionName)
}
