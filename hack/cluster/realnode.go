package main

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/tools"
)

// hostAddress is the bridge that hack/with-cluster.sh makes.
const hostAddress = "10.89.0.1"

// withRealNode runs a command against a cluster with a kubelet and containerd, on which the chart is installed.
func withRealNode(ctx context.Context, command []string) error {
	cluster, err := localcluster.Start(ctx, localcluster.Options{
		Address: hostAddress, HostArgs: []string{"--enable-aggregator-routing", "--kubelet-preferred-address-types=InternalIP"},
	})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	s, err := newShell(ctx, cluster)
	if err != nil {
		return err
	}
	if err := startNode(ctx, cluster); err != nil {
		return err
	}
	helm, err := tools.Find(ctx, "helm")
	if err != nil {
		return err
	}
	const values = "image.repository=" + serverRepository + ",image.tag=local"
	if err := s.run(ctx, helm, "install", "dc-apiserver", "artifacts/chart", "--namespace", localcluster.Namespace, "--create-namespace",
		"--set", values, "--wait", "--timeout=3m"); err != nil {
		return errors.Join(err, s.run(ctx, s.kubectl, "describe", "pods", "--namespace", localcluster.Namespace))
	}
	if err := errors.Join(cluster.APIServer.Await(ctx, cluster.Served), os.Setenv("E2E_IMAGE", busyboxImage), os.Setenv("E2E_CHART_VALUES", values)); err != nil {
		return err
	}
	return s.run(ctx, command[0], command[1:]...)
}

func startNode(ctx context.Context, cluster *localcluster.Cluster) error {
	if err := writeNodeConfig(ctx, cluster.Dir); err != nil {
		return err
	}
	in := func(name string) string { return filepath.Join(cluster.Dir, name) }
	containerd, err := cluster.StartProcess("containerd", "containerd", "--config="+in("containerd.toml"))
	if err != nil {
		return fmt.Errorf("%w; hack/with-cluster.sh names the packages to install", err)
	}
	if err := containerd.Await(ctx, func(ctx context.Context) error { return exec.CommandContext(ctx, "ctr", "version").Run() }); err != nil {
		return err
	}
	if err := loadImages(ctx); err != nil {
		return err
	}

	access, node := "--kubeconfig="+cluster.Kubeconfig, "--hostname-override=real"
	_, schedulerErr := cluster.StartTool(ctx, "kube-scheduler", access, "--leader-elect=false", "--secure-port=0")
	// The zeros keep kube-proxy from changing settings of the whole machine.
	_, proxyErr := cluster.StartTool(ctx, "kube-proxy", access, node, "--masquerade-all", "--oom-score-adj=0",
		"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0")
	kubelet, kubeletErr := cluster.StartTool(ctx, "kubelet", access, node, "--config="+in("kubelet.yaml"),
		"--root-dir=/run/kubelet", "--cert-dir="+in("kubelet-pki"), "--node-ip="+hostAddress)
	if err := errors.Join(schedulerErr, proxyErr, kubeletErr, provideVolume(ctx, cluster)); err != nil {
		return err
	}
	return kubelet.Await(ctx, func(ctx context.Context) error {
		_, err := cluster.Client.CoreV1().Nodes().Get(ctx, "real", metav1.GetOptions{})
		return err
	})
}

//go:embed node/*.tmpl
var nodeConfig embed.FS

func writeNodeConfig(ctx context.Context, dir string) error {
	crun, err := tools.Find(ctx, "crun")
	if err != nil {
		return err
	}
	for _, file := range template.Must(template.ParseFS(nodeConfig, "node/*.tmpl")).Templates() {
		var content bytes.Buffer
		if err := file.Execute(&content, struct{ Dir, Crun string }{dir, crun}); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, strings.TrimSuffix(file.Name(), ".tmpl")), content.Bytes(), 0o700); err != nil {
			return err
		}
	}
	return nil
}

func provideVolume(ctx context.Context, cluster *localcluster.Cluster) error {
	dir := filepath.Join(cluster.Dir, "volume")
	// The kubelet does not apply fsGroup to a host path.
	if err := errors.Join(os.Mkdir(dir, 0o700), os.Chown(dir, serverUser, serverUser)); err != nil {
		return err
	}
	_, err := cluster.Client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "server"},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("100Gi")},
			AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: dir}},
		},
	}, metav1.CreateOptions{})
	return err
}
