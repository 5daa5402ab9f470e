package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/etcd/server/v3/etcdmain"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// TestMain lets the test binary stand in for an etcd member, so that a member is a process that can be killed.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "etcd" {
		etcdmain.Main(os.Args[1:])
		return
	}
	m.Run()
}

// startEtcd runs three members that demand a client certificate, and returns the server's flags for them.
func startEtcd(t *testing.T, cluster *localcluster.Cluster) (members []*localcluster.Process, serverArgs []string) {
	identity, err := localcluster.NewIdentity(cluster.Dir, "etcd", "127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	var clients, peers, initial []string
	for i := range 3 {
		clients = append(clients, fmt.Sprint("https://127.0.0.1:", localcluster.FreePort()))
		peers = append(peers, fmt.Sprint("http://127.0.0.1:", localcluster.FreePort()))
		initial = append(initial, fmt.Sprint("member", i, "=", peers[i]))
	}
	for i := range 3 {
		name := fmt.Sprint("member", i)
		member, err := cluster.StartProcess(name, os.Args[0], "etcd",
			"--name="+name, "--data-dir="+filepath.Join(cluster.Dir, "members", name), "--initial-cluster="+strings.Join(initial, ","),
			"--listen-peer-urls="+peers[i], "--initial-advertise-peer-urls="+peers[i], "--listen-client-urls="+clients[i], "--advertise-client-urls="+clients[i],
			"--client-cert-auth", "--trusted-ca-file="+identity.CertFile, "--cert-file="+identity.CertFile, "--key-file="+identity.KeyFile,
		)
		if err != nil {
			t.Fatal(err)
		}
		members = append(members, member)
	}
	return members, []string{
		"--etcd-servers=" + strings.Join(clients, ","),
		"--etcd-cafile=" + identity.CertFile, "--etcd-certfile=" + identity.CertFile, "--etcd-keyfile=" + identity.KeyFile,
	}
}

// balance stands in for the Service: it passes each connection to the next replica that takes it.
func balance(t *testing.T, listener net.Listener, replicas []*localcluster.Server) {
	for turn := 0; ; turn++ {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			for i := range replicas {
				if backend, err := new(net.Dialer).DialContext(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", replicas[(turn+i)%len(replicas)].Port)); err == nil {
					go func() { _, _ = io.Copy(backend, client); backend.Close() }()
					_, _ = io.Copy(client, backend)
					return
				}
			}
		}()
	}
}

func TestThreeReplicasOnThreeMembers(t *testing.T) {
	t.Parallel()
	cluster, err := localcluster.Start(t.Context(), localcluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	c := harness.Cluster{Kubeconfig: cluster.Kubeconfig, Config: cluster.Config}.Case(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.Must(err)
	t.Cleanup(func() { listener.Close() })
	c.Must(cluster.Install(t.Context(), listener.Addr().(*net.TCPAddr).Port))
	members, args := startEtcd(t, cluster)
	var replicas []*localcluster.Server
	for i := range 3 {
		replica, err := cluster.StartServer(fmt.Sprint("replica", i), localcluster.FreePort(), args...)
		c.Must(err)
		replicas = append(replicas, replica)
	}
	go balance(t, listener, replicas)
	c.Must(replicas[0].Await(t.Context(), cluster.Served))

	leader := func() (found *localcluster.Server) {
		c.Until("a replica leads", func() bool {
			for _, replica := range replicas {
				if logged, _ := os.ReadFile(replica.Log); bytes.Contains(logged, []byte("Controllers started")) {
					found = replica
				}
			}
			return found != nil
		})
		return found
	}
	c.Deploy(fixture.Config("web", fixture.Replicas(3), fixture.Bounds("1", "0")))
	version := int64(1)
	rollOutThrough := func(fault func()) {
		version++
		c.Edit("web", fixture.Version(int(version)), fixture.MinReady(2))
		c.Phase(revision.Name("web", version), revision.Running)
		fault()
		c.RolledOut("web", version)
	}
	first := leader()
	rollOutThrough(first.Kill)
	// One of the three is etcd's leader.
	for _, member := range members {
		rollOutThrough(member.Kill)
		c.Must(member.Start())
	}

	// The servers live on while etcd comes back empty. They must not say that the config is gone.
	before, pods := c.RolledOut("web", version), c.PodUIDs("app=web")
	data, backup := filepath.Join(cluster.Dir, "members"), t.TempDir()
	whileEtcdIsDown := func(change func() error) {
		for _, member := range members {
			member.Kill()
		}
		c.Must(change())
		for _, member := range members {
			c.Must(member.Start())
		}
	}
	restartOnceStopped := func(lacking string) {
		c.Until("every replica has stopped", func() bool {
			if _, err := c.Configs.Get(t.Context(), lacking, metav1.GetOptions{}); apierrors.IsNotFound(err) {
				t.Fatal(err)
			}
			return !slices.ContainsFunc(replicas, func(replica *localcluster.Server) bool { return replica.Running() })
		})
		c.Must(first.Start())
		c.Must(first.Await(t.Context(), cluster.Served))
	}
	whileEtcdIsDown(func() error { return os.RemoveAll(data) })
	restartOnceStopped("web")
	harness.Equal(t, "UID", c.RolledOut("web", version).UID, before.UID)
	harness.Equal(t, "pods", c.PodUIDs("app=web"), pods)

	storeGoesBack(c, func() {
		whileEtcdIsDown(func() error { return os.CopyFS(backup, os.DirFS(data)) })
		c.Must(first.Await(t.Context(), cluster.Served))
	}, func() {
		whileEtcdIsDown(func() error { return errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(backup))) })
		restartOnceStopped("new")
	})
	restoreBackup(rig{c.Case(t), cluster, first}, func() {})
}
