//go:build browser

package browser

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

// lowestContrast finds the text on the page that is hardest to read, by the ratio of WCAG 2.
const lowestContrast = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const luminance = (layers) => {
		for (const colour of layers) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => c / 255).map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : ["white"];
	const ratios = [...document.body.querySelectorAll("*")].filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.nodeValue?.trim())).map((e) => {
		const back = luminance(behind(e)), front = luminance([getComputedStyle(e).color]);
		return [Math.max(back / front, front / back), e.innerText];
	});
	return ratios.sort((a, b) => a[0] - b[0])[0].join(" ");
})()`

func TestPagesFitAndCanBeRead(t *testing.T) {
	p := open(cluster.Parallel(t), "/", showcaseOnly)
	backgrounds := sets.New[string]()
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		p.Must(err)
		for _, width := range []int64{1280, 360} {
			for name, path := range map[string]string{"fleet": "/", "release": "/configs/shop/checkout", "failed": "/configs/shop/search", "frozen": "/configs/billing/invoices", "missing": "/nowhere"} {
				name = fmt.Sprintf("%s-%s-%d", name, scheme, width)
				p.do(chromedp.EmulateViewport(width, 800))
				p.visit(path)
				backgrounds.Insert(p.eval("getComputedStyle(document.body).backgroundColor"))
				harness.Equal(t, name+" scrolls sideways", p.eval("document.documentElement.scrollWidth > document.documentElement.clientWidth"), "false")
				ratio, text, _ := strings.Cut(p.eval(lowestContrast), " ")
				if value, err := strconv.ParseFloat(ratio, 64); err != nil || value < 4.5 {
					t.Errorf("%s: the text %q has the contrast %s, want at least 4.5", name, text, ratio)
				}
				if p.screenshot(name, chromedp.FullScreenshot(100)); strings.HasPrefix(name, "release") {
					p.screenshot(name+"-top", chromedp.CaptureScreenshot())
					p.click("#offer-approve")
					p.screenshot(name+"-dialog", chromedp.CaptureScreenshot())
				}
			}
		}
	}
	harness.Equal(t, "backgrounds", backgrounds.Len(), 2)
}

func (t *tab) screenshot(name string, take chromedp.Action[[]byte]) {
	if *screenshots != "" {
		picture, err := chromedp.Run(t.ctx, take)
		t.Must(errors.Join(err, os.MkdirAll(*screenshots, 0o755), os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644)))
	}
}
