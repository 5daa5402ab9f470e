// Package transcript prints a rollout's log: the lines kept on its revision, with the hook pods' output in place.
package transcript

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Printer remembers how far it has come, so that it can be given the same rollout again as that goes on.
type Printer struct {
	Pods corev1client.PodInterface
	// Revision is whose hook pods may be read. Users can edit the log, and must not reach other pods by it.
	Revision *revision.Revision
	Out      io.Writer
	// Since leaves out what is older, unless it is nil.
	Since      *metav1.Time
	Timestamps bool

	printed int
	// hookLines counts what was printed of the hook in the last entry, which may have had more to say.
	hookLines int
}

// Skip leaves out the entries that the log has so far.
func (p *Printer) Skip(log []revision.LogEntry) {
	if len(log) > 0 {
		p.printed = log[len(log)-1].Index
	}
}

// Print writes the entries that are new. With follow it stays with a hook until its container ends.
func (p *Printer) Print(ctx context.Context, log []revision.LogEntry, follow bool) error {
	for i, entry := range log {
		if entry.Index <= p.printed {
			continue
		}
		var err error
		if entry.Index > p.printed+1 {
			err = p.line(entry.At, fmt.Sprintf("--> (%d lines are not kept)", entry.Index-p.printed-1))
		}
		later := log[i+1:]
		switch {
		case err != nil:
		case entry.Pod == "":
			err = p.line(entry.At, entry.Text)
		case !slices.ContainsFunc(later, func(e revision.LogEntry) bool { return e.PodUID == entry.PodUID }):
			// A node keeps the output of a container's last run only.
			err = p.hookOutput(ctx, entry, follow)
			if !follow && len(later) == 0 {
				p.printed = entry.Index - 1
				return err
			}
		}
		if err != nil {
			return err
		}
		p.printed, p.hookLines = entry.Index, 0
	}
	return nil
}

// PrintTail writes only the last lines of what Print would, or all if lines is negative.
func (p *Printer) PrintTail(ctx context.Context, log []revision.LogEntry, lines int64) error {
	if lines < 0 {
		return p.Print(ctx, log, false)
	}
	out, kept := p.Out, &tail{most: lines}
	p.Out = kept
	err := p.Print(ctx, log, false)
	p.Out = out
	if err == nil && len(kept.lines) > 0 {
		_, err = io.WriteString(out, strings.Join(kept.lines, ""))
	}
	return err
}

// tail keeps the last writes, each of which is a line.
type tail struct {
	most  int64
	lines []string
}

func (t *tail) Write(line []byte) (int, error) {
	if t.lines = append(t.lines, string(line)); int64(len(t.lines)) > t.most {
		t.lines = t.lines[1:]
	}
	return len(line), nil
}

func (p *Printer) line(at time.Time, text string) error {
	if p.Since != nil && at.Before(p.Since.Time) {
		return nil
	}
	text = revision.OneLine(text)
	if p.Timestamps {
		text = at.UTC().Format(time.RFC3339Nano) + " " + text
	}
	_, err := fmt.Fprintln(p.Out, text)
	return err
}

func (p *Printer) hookOutput(ctx context.Context, entry revision.LogEntry, follow bool) error {
	output, err := p.open(ctx, entry, follow)
	if err != nil {
		return p.line(entry.At, fmt.Sprintf("--> (the output of pod %s is not available: %v)", entry.Pod, err))
	}
	defer output.Close()
	reader := bufio.NewReader(output)
	for seen := 1; ; seen++ {
		line, err := reader.ReadString('\n')
		if line != "" && seen > p.hookLines {
			p.hookLines = seen
			if _, err := fmt.Fprintln(p.Out, strings.TrimSuffix(line, "\n")); err != nil {
				return err
			}
		}
		if err != nil {
			return ctx.Err() // A stream that broke off is no reason to withhold the rest of the log.
		}
	}
}

func (p *Printer) open(ctx context.Context, entry revision.LogEntry, follow bool) (io.ReadCloser, error) {
	pod, err := p.Pods.Get(ctx, entry.Pod, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && (pod.UID != entry.PodUID || !p.Revision.HasHelper(pod)) {
		return nil, errors.New("it was deleted")
	}
	if err != nil {
		return nil, err
	}
	return p.Pods.GetLogs(pod.Name, &corev1.PodLogOptions{
		Container: revision.HookContainer, Follow: follow, SinceTime: p.Since, Timestamps: p.Timestamps,
	}).Stream(ctx)
}
