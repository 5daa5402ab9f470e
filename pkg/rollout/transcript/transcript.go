// Package transcript prints a rollout's log: the lines kept on its revision, with the hook pods' output in place.
package transcript

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// pieceBytes is the most of a hook's output that is held in memory. A longer line is written in pieces.
const pieceBytes = 32 << 10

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
// It reads the log twice, first to count, so that it keeps no line in memory.
func (p *Printer) PrintTail(ctx context.Context, log []revision.LogEntry, lines int64) error {
	if lines < 0 {
		return p.Print(ctx, log, false)
	}
	out, again, all := p.Out, *p, &lineRange{}
	p.Out = all
	err := p.Print(ctx, log, false)
	if p.Out = out; err != nil || lines == 0 {
		return err
	}
	// What a hook prints between the two passes is left to the next Print.
	again.Out = &lineRange{out: out, first: all.line - lines, end: all.line}
	return again.Print(ctx, log, false)
}

// lineRange counts lines, and passes on those from first up to end. Each write holds a line or a part of one.
type lineRange struct {
	out              io.Writer
	first, end, line int64
}

func (r *lineRange) Write(piece []byte) (written int, err error) {
	if written = len(piece); r.line >= r.first && r.line < r.end {
		written, err = r.out.Write(piece)
	}
	if bytes.HasSuffix(piece, []byte("\n")) {
		r.line++
	}
	return written, err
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
	reader, unprinted := bufio.NewReaderSize(output, pieceBytes), &lineRange{out: p.Out, first: int64(p.hookLines), end: math.MaxInt64}
	for midLine := false; ; {
		piece, err := reader.ReadSlice('\n')
		ended := err != nil && !errors.Is(err, bufio.ErrBufferFull)
		if midLine = err != nil && (midLine || len(piece) > 0); ended && midLine {
			piece = append(slices.Clip(piece), '\n')
		}
		if len(piece) > 0 {
			if _, err := unprinted.Write(piece); err != nil {
				return err
			}
		}
		if p.hookLines = max(p.hookLines, int(unprinted.line)); ended {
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
