package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// Browser is a headless Chromium that a test drives as a person would. A script error or a breach
// of the content security policy fails the test.
type Browser struct {
	t   testing.TB
	ctx context.Context //nolint:containedctx // Chromedp keeps the tab in it.
}

// NewBrowser starts Chromium, with its clock in the given zone.
func NewBrowser(t testing.TB, zone string) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.WindowSize(1340, 900),
		chromedp.Env("TZ="+zone), chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	var mu sync.Mutex
	var complaints []string
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator, chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			if e.Type == "error" && !strings.Contains(string(e.Args[0].Value), "Failed to fetch") { // as when a test stops the server
				complaints = append(complaints, "console.error: "+string(e.Args[0].Value)+e.Args[0].Description)
			}
		case *log.EventEntryAdded:
			if e.Entry.Level == "error" && e.Entry.Source != "network" {
				complaints = append(complaints, e.Entry.Text)
			}
		}
	}))
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		stop()
		stopAllocator()
		if len(complaints) > 0 {
			t.Errorf("the browser complained: %q", complaints)
		}
	})
	Check(t, chromedp.Do(ctx))
	return &Browser{t: t, ctx: ctx}
}

func findChromium(t testing.TB) string {
	t.Helper()
	for _, name := range []string{os.Getenv("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, "browser", "Chromium is not on the PATH or named by CHROMIUM")
	return ""
}

func (b *Browser) run(what string, navigates bool, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 45*time.Second)
	defer cancel()
	if navigates {
		b.Eval("window.leaving = true")
	}
	err := chromedp.Do(ctx, steps...)
	for arrived := !navigates; err == nil && !arrived; err = ctx.Err() {
		arrived, _ = chromedp.Run(ctx, chromedp.Evaluate[bool](`!window.leaving && document.readyState == "complete"`))
	}
	if err != nil {
		b.t.Fatalf("%s: %v; the page says:\n%s", what, err, b.Text())
	}
}

// Eval runs an expression in the page, and returns its value as text.
func (b *Browser) Eval(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	Check(b.t, err)
	return text
}

// Text returns what the page shows, without its lists of time zones.
func (b *Browser) Text() string {
	b.t.Helper()
	return b.Eval(
		`[...document.querySelectorAll(".strip:not([hidden]), main")].map(e => e.innerText)
			.join("\n").replace(/^[A-Z][a-z]+\/\w+\n/gm, "")`,
	)
}

// Await waits until the page shows some text.
func (b *Browser) Await(text string) {
	b.t.Helper()
	shows := func() bool {
		// The page may reload itself, which cuts a question off. The next is put to the new page.
		found, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean(document.body?.innerText.includes("+strconv.Quote(text)+"))"))
		return found
	}
	for deadline := time.Now().Add(45 * time.Second); !shows(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%q never showed up in:\n%s", text, b.Text())
		}
	}
}

// Open goes to a URL.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.run("opening "+url, false, chromedp.Navigate(url))
}

// Press clicks the first link or button whose text starts with the label, and waits for the next page.
func (b *Browser) Press(label string) {
	b.t.Helper()
	find := fmt.Sprintf(
		`[...document.querySelectorAll("a, button:not(.unseen)")].find(e => e.checkVisibility() && e.innerText.trim().startsWith(%q))`,
		label,
	)
	b.run("pressing "+label, true, chromedp.Click(chromedp.JSPath(find)))
}

// Back goes to the page before, which the browser may have kept as it was left.
func (b *Browser) Back() {
	b.t.Helper()
	left := b.Eval("location.href")
	b.Eval("history.back()")
	Eventually(b.t, "the page before", func() bool {
		at, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState == "complete" ? location.href : ""`))
		return at != "" && at != left
	})
}

// Follow clicks an element, and waits for the next page.
func (b *Browser) Follow(selector string) {
	b.t.Helper()
	b.run("clicking "+selector, true, chromedp.Click(chromedp.CSS(selector)))
}

// Click clicks an element that leads to no other page.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.run("clicking "+selector, false, chromedp.Click(chromedp.CSS(selector)))
}

// Drag drags the mouse across an element, between two fractions of its width, and waits for the next page.
// It waits first for the page's requests to end.
func (b *Browser) Drag(selector string, from, to float64) {
	b.t.Helper()
	Eventually(b.t, "the chart", func() bool { return b.Eval(`document.querySelector("[aria-busy]")`) == "null" })
	b.Eval(fmt.Sprintf(`document.querySelector(%q).scrollIntoView({block: "center"})`, selector))
	var left, width, middle float64
	_, err := fmt.Sscan(b.Eval(fmt.Sprintf(
		`(r => [r.left, r.width, r.bottom - 8].join(" "))(document.querySelector(%q).getBoundingClientRect())`, selector,
	)), &left, &width, &middle)
	Check(b.t, err)
	mouse := func(kind input.DispatchMouseEventType, at float64) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(kind, left+width*at, middle, chromedp.ButtonLeft, chromedp.ClickCount(1))
	}
	b.run(
		"dragging", true, mouse(input.DispatchMouseEventTypeMouseMoved, from), mouse(input.DispatchMouseEventTypeMousePressed, from),
		mouse(input.DispatchMouseEventTypeMouseMoved, to), mouse(input.DispatchMouseEventTypeMouseReleased, to),
	)
}

// Type replaces the text of the named field by typing.
func (b *Browser) Type(name, text string) {
	b.t.Helper()
	field := fmt.Sprintf("main [name=%q]", name)
	b.run("focusing "+name, false, chromedp.Focus(chromedp.CSS(field)))
	b.Eval("document.activeElement.select()")
	b.run("typing in "+name, false, chromedp.KeyEvent("\b"+text))
}

// Enter presses the Enter key, and waits for the next page.
func (b *Browser) Enter() { b.t.Helper(); b.run("pressing Enter", true, chromedp.KeyEvent("\r")) }

// Keys types wherever the focus is.
func (b *Browser) Keys(keys string) {
	b.t.Helper()
	b.run("typing "+keys, false, chromedp.KeyEvent(keys))
}

// TabTo presses Tab until the focus is on something whose label starts with a text.
func (b *Browser) TabTo(label string) {
	b.t.Helper()
	for range 100 {
		b.Keys("\t")
		if strings.HasPrefix(b.Eval(`(e => e.ariaLabel ?? e.innerText)(document.activeElement).trim()`), label) {
			return
		}
	}
	b.t.Fatalf("Tab never reached %q in:\n%s", label, b.Text())
}
