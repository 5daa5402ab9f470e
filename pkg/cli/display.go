package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/dc-apiserver/dc-apiserver/pkg/status"
)

// display shows a rollout as it goes.
type display interface {
	show(moment)
	retrying(error)
}

func newDisplay(out io.Writer) display {
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return &lineDisplay{out: out}
	}
	return &liveDisplay{out: out, colored: os.Getenv("NO_COLOR") == "", size: func() (int, int) {
		width, height, _ := term.GetSize(int(file.Fd()))
		return cmp.Or(width, 80), cmp.Or(height, 24)
	}}
}

// lineDisplay prints a line for each change.
type lineDisplay struct {
	out  io.Writer
	last string
	// steps is what was last printed of the steps, less the time left.
	steps string
}

func (d *lineDisplay) show(m moment) {
	line := m.headline()
	if m.target != nil && m.target.Phase().Active() {
		if m.target.Gated() {
			line += fmt.Sprintf(", %d of %d new pods, kept out of Services", m.target.Status.Replicas, m.config.Spec.Replicas)
		} else {
			line += fmt.Sprintf(", %d of %d new pods available", m.target.Status.AvailableReplicas, m.config.Spec.Replicas)
		}
		if old := m.config.Status.Replicas - m.config.Status.UpdatedReplicas; old > 0 {
			line += fmt.Sprintf(", %d old", old)
		}
		if percent, steered := status.TrafficOf(m.revisions, m.target); steered {
			line += fmt.Sprintf(", %d%% of the traffic", percent)
		}
	}
	if waitsFor := m.waitsFor(); waitsFor != "" {
		line += "; " + waitsFor
	}
	if over, _ := m.outcome(); over {
		d.showSteps(m) // The outcome is the last line.
	}
	d.print(line)
	d.showSteps(m)
}

func (d *lineDisplay) showSteps(m moment) {
	if steps := plainLines(stepLines(m, 0)); steps != d.steps {
		d.steps = steps
		fmt.Fprint(d.out, plainLines(stepLines(m, m.timeLeft())))
	}
}

func plainLines(lines [][]span) string {
	var text strings.Builder
	for _, line := range lines {
		for _, part := range line {
			text.WriteString(plain(part.text))
		}
		text.WriteString("\n")
	}
	return text.String()
}

func (d *lineDisplay) retrying(err error) { d.print("trying again: " + err.Error()) }

func (d *lineDisplay) print(line string) {
	if line != d.last {
		d.last = line
		fmt.Fprintln(d.out, plain(line))
	}
}

// color is the parameter of a terminal's escape sequence.
type color string

const (
	normal color = ""
	bold   color = "1"
	faint  color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
)

type span struct {
	color color
	text  string
}

// liveDisplay redraws the rollout in place. No line may wrap, because it moves the cursor up by the number of lines it drew.
type liveDisplay struct {
	out     io.Writer
	colored bool
	size    func() (width, height int)

	last  moment
	drawn string
}

func (d *liveDisplay) show(m moment) {
	d.last = m
	d.draw(m.waitsFor())
}

func (d *liveDisplay) retrying(err error) {
	if d.last.config != nil {
		d.draw(err.Error())
	}
}

func (d *liveDisplay) draw(waitsFor string) {
	width, height := d.size()
	lines := picture(d.last, waitsFor, width-1)
	var text strings.Builder
	for _, line := range lines[:min(len(lines), max(height-1, 1))] {
		room := width - 1
		for _, part := range line {
			visible := []rune(plain(part.text))
			visible = visible[:max(min(len(visible), room), 0)]
			room -= len(visible)
			if d.colored && part.color != normal && len(visible) > 0 {
				fmt.Fprintf(&text, "\x1b[%sm%s\x1b[0m", part.color, string(visible))
			} else {
				text.WriteString(string(visible))
			}
		}
		text.WriteString("\n")
	}
	if text.String() == d.drawn {
		return
	}
	erase := ""
	if d.drawn != "" {
		erase = fmt.Sprintf("\x1b[%dF\x1b[J", strings.Count(d.drawn, "\n"))
	}
	d.drawn = text.String()
	fmt.Fprint(d.out, erase+d.drawn)
}
