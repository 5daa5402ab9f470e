// Package embedded runs a one-member etcd that only this process can reach.
package embedded

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"time"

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
func Start(ctx context.Context, dataDir string) (*Server, error) {
	return start(ctx, dataDir, quotaBytes)
}

func start(ctx context.Context, dataDir string, quota int64) (_ *Server, err error) {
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
	if s.lock, err = LockDataDir(dataDir); err != nil {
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
	config.Dir, config.QuotaBackendBytes = filepath.Join(dataDir, memberDir), quota
	config.ZapLoggerBuilder = etcdembed.NewZapLoggerBuilder(logger)
	config.ListenClientUrls, config.ListenPeerUrls, config.EnableGRPCGateway = []url.URL{client}, nil, false
	// etcd derives the member ID from this token at its first start, so each data folder gets its own ID.
	config.InitialClusterToken = string(uuid.NewUUID())
	// Keep few Raft log entries, because each holds a whole config and stays in memory.
	// Catch-up entries serve only other members, and there are none.
	config.SnapshotCount, config.SnapshotCatchUpEntries = 100, 1
	config.WatchProgressNotifyInterval = 5 * time.Second
	if s.etcd, err = etcdembed.StartEtcd(config); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	select {
	case <-s.etcd.Server.ReadyNotify():
		if err := s.clearNoSpace(ctx); err != nil {
			klog.ErrorS(err, "The embedded etcd refuses writes")
		}
		go s.keepSmall()
		return s, nil
	case err := <-s.etcd.Err():
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ID identifies the data folder, and stays the same across restarts.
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
