package faults

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	restclient "k8s.io/client-go/rest"

	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
	projectclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/project/versioned"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

var projectCases = []fault{{"projects show what a user may get", visibleProjects}, {"a requester becomes admin", requestedProject}}

func visibleProjects(r rig) {
	r.Grant("editor", "edit", "get pods")
	own := "project.project.openshift.io/" + r.Namespace + "\n"
	harness.Equal(r, "the editor's projects", r.Run("oc get projects -o name --as=editor"), own)
	harness.Equal(r, "a stranger's projects", r.Run("oc get projects -o name --as=stranger"), "")
	harness.Contains(r, r.Run("oc projects --as=editor"), r.Namespace)
	harness.Contains(r, r.Run("oc get projects"), "DISPLAY NAME", "kube-system", "Active")
	for _, command := range []string{"get project default", "get project missing", "delete project " + r.Namespace, "annotate project " + r.Namespace + " openshift.io/display-name=Mine"} {
		harness.Contains(r, r.Fails("oc --as=editor "+command), "Forbidden")
	}
	output, _ := r.Try("oc create --as=editor -f -", "---\n{apiVersion: project.openshift.io/v1, kind: Project, metadata: {name: mine}}")
	harness.Contains(r, output, "may not create the namespace")

	config := restclient.CopyConfig(r.Config)
	config.Impersonate.UserName, config.ContentType = "editor", runtime.ContentTypeProtobuf
	changes, err := projectclient.NewForConfigOrDie(config).ProjectV1().Projects().Watch(r.Context(), metav1.ListOptions{TimeoutSeconds: new(int64(60))})
	r.Must(err)
	defer changes.Stop()
	r.Cluster.Case(r.T)
	r.Run("oc delete project " + r.Namespace)
	var last watch.EventType
	for event := range changes.ResultChan() {
		harness.Equal(r, "the project of an event", event.Object.(*projectv1.Project).Name, r.Namespace)
		if last = event.Type; last == watch.Deleted {
			break
		}
	}
	harness.Equal(r, "the last event", last, watch.Deleted)
}

func requestedProject(r rig) {
	name := r.Namespace + "-shop"
	request := "oc new-project --skip-config-write --display-name=Shop --as=requester "
	r.Fails(request + name)
	r.Run("kubectl create clusterrolebinding requester --clusterrole=self-provisioner --user=requester")
	r.UntilSucceeds("the binding applies", request+name)
	harness.Contains(r, r.Fails(request+name), "already exists")
	harness.Contains(r, r.Fails(request+"kube-mine"), "reserved")
	r.In(name).Run("kubectl create rolebinding viewers --clusterrole=view --user=viewer --as=requester")
	r.Run("oc annotate project " + name + " openshift.io/description=Sells --overwrite --as=requester")
	harness.Contains(r, r.Fails("oc label project "+name+" pod-security.kubernetes.io/enforce=privileged --as=requester"), "may not update the namespace")
	harness.Contains(r, r.Run("oc describe project "+name), "openshift.io/requester=requester", "Shop", "Sells")

	r.Feed("oc create --as=requester -f -", "---\n{apiVersion: project.openshift.io/v1, kind: ProjectRequest, metadata: {name: "+name+"-2, labels: {chosen: mine}}}")
	harness.Equal(r, "namespaces with the request's label", r.Run("kubectl get namespaces -l chosen -o name"), "")
	harness.Contains(r, r.Fails("oc delete project "+r.Namespace+" --as=requester"), "Forbidden")
	r.Run("oc delete project " + name + " --as=requester")
	r.Until("the namespace is gone", func() bool { return r.Run("kubectl get namespace --ignore-not-found "+name) == "" })
}
