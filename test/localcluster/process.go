package localcluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const startTimeout = 3 * time.Minute

// Process is a program of the cluster. It can be stopped and started again.
type Process struct {
	Path string
	Args []string
	// Log is the file that takes its output.
	Log string

	latest atomic.Pointer[run]
}

// run is one start of a program.
type run struct {
	command *exec.Cmd
	exited  chan struct{}
}

// Start runs the program and does not wait for it.
func (p *Process) Start() error {
	output, err := os.OpenFile(p.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	command, exited := exec.Command(p.Path, p.Args...), make(chan struct{})
	command.Stdout, command.Stderr, command.SysProcAttr = output, output, childAttributes()
	if err := command.Start(); err != nil {
		return err
	}
	p.latest.Store(&run{command, exited})
	go func() {
		_ = command.Wait() // Await reports an exit that was not asked for.
		close(exited)
	}()
	return nil
}

// Signal sends a signal and waits for the program to exit.
func (p *Process) Signal(signal os.Signal) {
	if latest := p.latest.Load(); latest != nil {
		_ = latest.command.Process.Signal(signal) // It fails only for a program that has exited.
		<-latest.exited
	}
}

// Kill ends the program with no chance to clean up.
func (p *Process) Kill() { p.Signal(os.Kill) }

// Running reports whether the program has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.latest.Load().exited:
		return false
	default:
		return true
	}
}

// ExitCode is that of a program that has exited, or -1 if a signal ended it.
func (p *Process) ExitCode() int { return p.latest.Load().command.ProcessState.ExitCode() }

// Await calls ready until it succeeds. If the program exits first, the error has the end of its log.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-p.latest.Load().exited:
		case <-ctx.Done():
		}
		return fmt.Errorf("%s did not become ready: %w\n%s", filepath.Base(p.Path), err, p.Tail())
	}
}

// Tail is the end of the program's log.
func (p *Process) Tail() string {
	output, err := os.ReadFile(p.Log)
	if err != nil {
		return err.Error()
	}
	return string(output[max(len(output)-4000, 0):])
}

// reservations keeps the sockets of FreePort reachable, because the garbage collector would close them.
var reservations sync.Map

// FreePort returns a TCP port of the loopback address that stays free while the program that uses it restarts.
// The port is below the range that the kernel gives to outgoing connections. To keep other test processes from
// choosing it too, this process holds the UDP port of the same number until it exits.
func FreePort() int {
	for {
		port := 12000 + rand.IntN(20000)
		address := "127.0.0.1:" + strconv.Itoa(port)
		reservation, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		reservations.Store(port, reservation)
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return port
		}
	}
}

// AddressTowards returns the IP address that this machine has for another. It sends nothing.
func AddressTowards(ctx context.Context, other string) (string, error) {
	connection, err := new(net.Dialer).DialContext(ctx, "udp", net.JoinHostPort(other, "1"))
	if err != nil {
		return "", err
	}
	defer connection.Close()
	return connection.LocalAddr().(*net.UDPAddr).IP.String(), nil
}
