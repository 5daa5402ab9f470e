package main

import (
	"bytes"
	"fmt"
)

// chart draws each workload's ratio as a bar, beside a line for the Deployment's time.
func chart(compared []comparison) []byte {
	const left, unit, top, row = 250, 300, 40, 30
	bottom, widest := top+row*len(compared), 1.25
	var bars bytes.Buffer
	for i, c := range compared {
		y, length := top+row*i, unit*c.ratio()
		widest = max(widest, c.ratio())
		fmt.Fprintf(&bars, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-10, y+19, c.label())
		fmt.Fprintf(&bars, `<rect x="%d" y="%d" width="%.0f" height="20" fill="#2f6fb5"/>`+"\n", left, y+4, length)
		fmt.Fprintf(&bars, `<text x="%d" y="%d" fill="#fff">%.2f</text>`+"\n", left+8, y+19, c.ratio())
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="10" y="22" font-weight="bold">Time of a rollout, divided by a Deployment's (less is better)</text>
%s<path d="M%[4]d %[5]dV%[6]d" stroke="#222" stroke-dasharray="4 3"/>
<text x="%[4]d" y="%[7]d" text-anchor="middle">Deployment = 1</text>
</svg>
`, left+unit*widest+20, bottom+32, &bars, left+unit, top-4, bottom+4, bottom+20)
}

func (w workload) label() string {
	pods := "simulated"
	if w.real {
		pods = "real"
	}
	switch {
	case w.count > 1:
		return fmt.Sprintf("%d configs of %d %s pods", w.count, w.replicas, pods)
	case w.replicas > 1:
		return fmt.Sprintf("%d %s pods", w.replicas, pods)
	}
	return "1 " + pods + " pod"
}
