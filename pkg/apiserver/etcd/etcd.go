// Package etcd embeds a one-member etcd that only this process can reach.
package etcd

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	etcdembed "go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/klog/v2"
)

const (
	quotaBytes   = 8 << 30
	startTimeout = 2 * time.Minute
)

// Server is a running etcd.
type Server struct {
	// Endpoint is a socket in a folder that only this user may enter.
	Endpoint string
	etcd     *etcdembed.Etcd
	dataDir  string
	sockets  string
	lock     io.Closer
	logLevel zap.AtomicLevel
}

// Start returns once etcd takes writes. It refuses a folder that another server uses.
func Start(ctx context.Context, dataDir string) (_ *Server, err error) {
	logging := zap.NewProductionConfig()
	logging.Level, logging.DisableStacktrace = zap.NewAtomicLevelAt(zap.ErrorLevel), true
	logger, err := logging.Build()
	if err != nil {
		return nil, err
	}
	s := &Server{dataDir: dataDir, logLevel: logging.Level}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if s.lock, err = lockData(dataDir); err != nil {
		return nil, err
	}
	if err := adoptStaged(dataDir); err != nil {
		return nil, err
	}
	if s.sockets, err = os.MkdirTemp("", "dc-etcd-"); err != nil {
		return nil, err
	}
	client := url.URL{Scheme: "unix", Path: filepath.Join(s.sockets, "client")}
	s.Endpoint = client.String()

	if err := os.WriteFile(filepath.Join(dataDir, endpointFile), []byte(s.Endpoint), 0o600); err != nil {
		return nil, err
	}

	config := etcdembed.NewConfig()
	config.Dir, config.QuotaBackendBytes = filepath.Join(dataDir, memberDir), quotaBytes
	config.ZapLoggerBuilder = etcdembed.NewZapLoggerBuilder(logger)
	config.ListenClientUrls, config.ListenPeerUrls, config.EnableGRPCGateway = []url.URL{client}, nil, false
	// The member's ID follows from this on a first start, and so differs between data folders.
	config.InitialClusterToken = string(uuid.NewUUID())
	// The log's entries stay in memory until a snapshot, and no other member will ever ask for them.
	config.SnapshotCount, config.SnapshotCatchUpEntries = 2000, 100
	config.WatchProgressNotifyInterval = 5 * time.Second
	if s.etcd, err = etcdembed.StartEtcd(config); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	select {
	case <-s.etcd.Server.ReadyNotify():
		go s.keepSmall()
		return s, nil
	case err := <-s.etcd.Err():
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ID names the data, and stays the same across restarts.
func (s *Server) ID() string { return s.etcd.Server.MemberID().String() }

// Close stops etcd and frees its folder.
func (s *Server) Close() {
	// etcd reports the closing of its own listeners as errors.
	s.logLevel.SetLevel(zap.FatalLevel)
	if s.etcd != nil {
		s.etcd.Close()
	}
	err := os.RemoveAll(s.sockets)
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	if err != nil {
		klog.ErrorS(err, "Cannot clean up after the embedded etcd")
	}
}

// lockData fails at once where etcd's own lock would wait without a word.
func lockData(dataDir string) (io.Closer, error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, err
	}
	lock, err := fileutil.TryLockFile(filepath.Join(dataDir, lockFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return nil, errors.New("another server is using this folder; several replicas need --etcd-servers")
	}
	if err != nil {
		return nil, err
	}
	return lock, nil
}
