package backup

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"k8s.io/klog/v2"
)

// controlFile, in the data folder, holds the path of the Socket.
const controlFile = "control"

// Socket is the Unix socket on which a server takes `snapshot` commands. Only the server's user may enter its folder.
type Socket struct{ dir string }

// Announce writes the socket's path to the data folder. From then on the commands use the socket, and fail until it is
// served, instead of treating the folder as an embedded etcd's.
func Announce(dataDir string) (socket *Socket, err error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, err
	}
	socket = &Socket{}
	// The data folder's own path may be too long for a socket.
	if socket.dir, err = os.MkdirTemp("", "dc-control-"); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dataDir, controlFile), []byte(socket.path()), 0o600); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

// Withdraw undoes an earlier server's Announce, for a folder that an embedded etcd now uses.
func Withdraw(dataDir string) error { return os.RemoveAll(filepath.Join(dataDir, controlFile)) }

func (s *Socket) path() string { return filepath.Join(s.dir, "socket") }

// Close removes the socket.
func (s *Socket) Close() error { return os.RemoveAll(s.dir) }

// Serve takes commands until the context ends. The zero Socket takes none.
func (s *Socket) Serve(ctx context.Context, service *Service) {
	if s.dir == "" {
		return
	}
	if err := s.serve(ctx, service); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot take snapshot commands")
	}
}

func (s *Socket) serve(ctx context.Context, service *Service) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", s.path())
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /", service.save)
	routes.HandleFunc("PUT /", service.restore)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // Serve returns any error that matters.
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
