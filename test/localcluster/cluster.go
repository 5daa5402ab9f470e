// Package localcluster runs a real Kubernetes control plane as processes of this user, with our server
// beside it. Its node is simulated, so it needs neither root nor a container runtime.
package localcluster

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	restclient "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/etcd/embedded"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
	"github.com/dc-apiserver/dc-apiserver/test/tools"
)

// Options change the control plane. The zero value is one on the loopback address.
type Options struct {
	// Address is one that pods can reach, for a cluster that will get a real node and a scheduler.
	Address  string
	HostArgs []string
	// APIServerOnly leaves out the controllers and the node.
	APIServerOnly bool
}

// Cluster is a running control plane.
type Cluster struct {
	// Dir holds its state and logs until Stop.
	Dir        string
	Kubeconfig string
	Config     *restclient.Config
	Client     kubernetes.Interface
	APIServer  *Process
	// Etcd is the address of the host's etcd.
	Etcd string

	stops []func()
}

// Start returns once the cluster takes workloads. It installs the programs that are missing.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	c := &Cluster{}
	if c.Dir, err = os.MkdirTemp("", "dc-cluster-"); err != nil {
		return nil, err
	}
	c.OnStop(func() { _ = os.RemoveAll(c.Dir) })
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	identity, err := c.startAPIServer(ctx, options)
	if err != nil {
		return nil, err
	}
	if options.APIServerOnly {
		return c, nil
	}
	// The node lifecycle controller is off, because the simulated node sends no heartbeats.
	manager, err := c.StartTool(ctx, "kube-controller-manager", "--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--service-account-private-key-file="+identity.KeyFile, "--root-ca-file="+identity.CertFile,
		"--controllers=*,-node-lifecycle-controller", "--kube-api-qps=500", "--kube-api-burst=1000",
		// A quota made before the controller has discovered our API is counted only at this period.
		"--resource-quota-sync-period=5s")
	if err != nil {
		return nil, err
	}

	nodeCtx, stopNode := context.WithCancel(context.WithoutCancel(ctx))
	c.OnStop(stopNode)
	go func() {
		if err := simnode.Run(nodeCtx, c.Client, options.Address == ""); err != nil && nodeCtx.Err() == nil {
			klog.ErrorS(err, "The simulated node stopped")
		}
	}()
	return c, manager.Await(ctx, func(ctx context.Context) error {
		_, err := c.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (c *Cluster) startAPIServer(ctx context.Context, options Options) (Identity, error) {
	store, err := embedded.Start(ctx, filepath.Join(c.Dir, "host-data"))
	if err != nil {
		return Identity{}, err
	}
	c.OnStop(store.Close)
	c.Etcd = store.Endpoint

	address, port, token := cmp.Or(options.Address, "127.0.0.1"), strconv.Itoa(FreePort()), cryptorand.Text()
	identity, identityErr := NewIdentity(c.Dir, "host", address, "10.96.0.1", "kubernetes.default.svc")
	proxy, proxyErr := NewIdentity(c.Dir, "front-proxy")
	tokens := filepath.Join(c.Dir, "tokens.csv")
	if err := errors.Join(identityErr, proxyErr, os.WriteFile(tokens, []byte(token+",admin,admin,system:masters\n"), 0o600)); err != nil {
		return Identity{}, err
	}
	c.Config = &restclient.Config{
		Host: "https://" + net.JoinHostPort(address, port), BearerToken: token, QPS: -1,
		TLSClientConfig: restclient.TLSClientConfig{CAData: identity.Cert},
	}
	c.Client = kubernetes.NewForConfigOrDie(c.Config)
	if c.Kubeconfig, err = c.writeKubeconfig("admin", token); err != nil {
		return Identity{}, err
	}

	args := []string{
		"--etcd-servers=" + store.Endpoint, "--bind-address=" + address, "--advertise-address=" + address, "--secure-port=" + port,
		"--tls-cert-file=" + identity.CertFile, "--tls-private-key-file=" + identity.KeyFile,
		"--client-ca-file=" + identity.CertFile, "--token-auth-file=" + tokens, "--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + identity.KeyFile, "--service-account-signing-key-file=" + identity.KeyFile,
		"--requestheader-client-ca-file=" + proxy.CertFile, "--requestheader-allowed-names=front-proxy",
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + proxy.CertFile, "--proxy-client-key-file=" + proxy.KeyFile,
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--disable-admission-plugins=TaintNodesByCondition",
	}
	if options.Address == "" {
		args = append(args, "--endpoint-reconciler-type=none") // An endpoint may not be a loopback address.
	}
	if c.APIServer, err = c.StartTool(ctx, "kube-apiserver", append(args, options.HostArgs...)...); err != nil {
		return Identity{}, err
	}
	return identity, c.APIServer.Await(ctx, c.HostReady)
}

// HostReady asks the host's API server whether it is ready.
func (c *Cluster) HostReady(ctx context.Context) error {
	return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
}

func (c *Cluster) writeKubeconfig(user, token string) (string, error) {
	file := filepath.Join(c.Dir, user+".kubeconfig")
	return file, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: user}},
		CurrentContext: "local",
	}, file)
}

// StartTool runs a program of package tools until the cluster stops.
func (c *Cluster) StartTool(ctx context.Context, name string, args ...string) (*Process, error) {
	path, err := tools.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.StartProcess(name, path, args...)
}

// StartProcess runs a program until the cluster stops.
func (c *Cluster) StartProcess(name, path string, args ...string) (*Process, error) {
	process := &Process{Path: path, Args: args, Log: filepath.Join(c.Dir, name+".log")}
	c.OnStop(process.Kill)
	return process, process.Start()
}

// OnStop registers a function for Stop, which calls them in reverse order.
func (c *Cluster) OnStop(stop func()) { c.stops = append(c.stops, stop) }

// Stop ends every process and removes the state.
func (c *Cluster) Stop() {
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
	c.stops = nil
}
