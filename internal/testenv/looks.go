package testenv

import (
	_ "embed"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

//go:embed third_party/axe-4.14.1.min.js
var axe string

const findBarriers = `axe.run({resultTypes: ["violations"], preload: false}).then(r => window.barriers = r.violations
	.filter(v => ["serious", "critical"].includes(v.impact))
	.map(v => v.id + ": " + v.nodes[0].html.slice(0, 200) + " " + v.nodes[0].failureSummary).join("\n"),
	e => window.barriers = "" + e)`

// Shoot checks the page in light, dark and narrow: it does not scroll sideways, and axe-core finds nothing serious.
// If TIDEMARK_SCREENSHOTS names a folder, it saves pictures of the page there.
func (b *Browser) Shoot(name string) {
	b.t.Helper()
	b.Eval("(() => {" + axe + "\n})()")
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 390}, {"dark", "dark", 1340}, {"light", "light", 1340}} {
		b.Resize(look.width)
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
		})
		Check(b.t, err)
		b.Eval("window.barriers = null, " + findBarriers)
		Eventually(b.t, "axe-core", func() bool { return b.Eval("window.barriers") != "null" })
		if barriers := b.Eval("window.barriers"); barriers != "" {
			b.t.Errorf("the %s page, %s: %s", name, look.name, barriers)
		}
		if b.Eval("document.documentElement.scrollWidth > innerWidth") == "true" {
			b.t.Errorf("the %s page is wider than a %s window", name, look.name)
		}
		if dir := os.Getenv("TIDEMARK_SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			Check(b.t, err)
			Check(b.t, os.WriteFile(filepath.Join(dir, name+"-"+look.name+".png"), picture, 0o600))
		}
	}
}

// Resize makes the window as wide as given, in pixels.
func (b *Browser) Resize(width int64) {
	b.t.Helper()
	b.run("resizing", false, chromedp.EmulateViewport(width, 760))
}
