// Package testbrowser drives a real Chromium for tests. A test fails if a page
// logs an error, which a breach of its content security policy does.
package testbrowser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const patience = 30 * time.Second

// Browser is one tab of a browser with a new profile. Selectors are CSS.
type Browser struct {
	t   testing.TB
	ctx context.Context

	mu        sync.Mutex
	tolerated []string
}

// New starts the Chromium on PATH, until the test ends. Without one the test is
// skipped, except in CI, where it fails.
func New(t testing.TB) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(find(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true))
	if os.Geteuid() == 0 { // Chromium will not start as root otherwise
		options = append(options, chromedp.NoSandbox)
	}
	ctx, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &Browser{t: t, ctx: ctx}
	var watching sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		release()
		watching.Wait()
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if (message.Type == chromedp.ConsoleError || message.IsException()) && !b.tolerates(message.Text) {
				t.Errorf("the page logged %v (%s:%d)", message, message.URL, message.Line)
			}
		}
	})
	b.Be(Reader{})
	return b
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatal("chromium is not on PATH")
	}
	t.Skip("chromium is not on PATH")
	return ""
}

// Tolerate lets pages log errors that hold text, such as "status of 422".
func (b *Browser) Tolerate(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tolerated = append(b.tolerated, text)
}

func (b *Browser) tolerates(message string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.tolerated, func(text string) bool { return strings.Contains(message, text) })
}

// Reader is who sits at the browser. The zero value reads English, in the light, at a desk.
type Reader struct{ Chinese, Dark, Phone bool }

// Be sets the browser's language, time zone, colour scheme and size.
func (b *Browser) Be(r Reader) {
	b.t.Helper()
	language, zone, scheme, screen := "en-GB,en", "Europe/London", "light", chromedp.EmulateViewport(1366, 1080)
	if r.Chinese {
		language, zone = "zh-CN,zh", "Asia/Shanghai"
	}
	if r.Dark {
		scheme = "dark"
	}
	if r.Phone {
		screen = chromedp.EmulateViewport(375, 760, chromedp.EmulateMobile)
	}
	b.Do(screen,
		command(emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: "Chromium", AcceptLanguage: language}),
		command(emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone}),
		command(emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		}))
}

func command[P, R any](c cdp.Command[P, R], params P) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, c, params)
		return err
	})
}

func run[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("browser: %v", err)
	}
	return value
}

// Do runs steps for which there is no method.
func (b *Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Steps(steps...))
}

// Visit loads a page.
func (b *Browser) Visit(url string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(url))
}

// Click clicks an element with the mouse, once it is visible.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Hover moves the mouse to the middle of an element.
func (b *Browser) Hover(selector string) {
	b.t.Helper()
	middle := Eval[[]float64](b, fmt.Sprintf(
		"(box => [box.x + box.width / 2, box.y + box.height / 2])(document.querySelector(%q).getBoundingClientRect())", selector))
	b.Do(chromedp.MouseEvent("mouseMoved", middle[0], middle[1]))
}

// Follow is [Browser.Click] for a link or a button that leads to another page, and waits for that.
func (b *Browser) Follow(selector string) {
	b.t.Helper()
	Eval[bool](b, "window.left = true")
	b.Click(selector)
	b.Await(`!window.left && document.readyState === "complete"`)
}

// Fill replaces what a field holds, by typing.
func (b *Browser) Fill(selector, text string) {
	b.t.Helper()
	Eval[bool](b, fmt.Sprintf(`document.querySelector(%q).value = "", true`, selector))
	b.Do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Press types on whatever has the focus.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	b.Do(chromedp.KeyEvent(keys))
}

// Eval returns the value of a JavaScript expression, or what it promises.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Await waits until a JavaScript expression is true, on this page or one that replaces it.
func (b *Browser) Await(expression string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		if met, _ := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); met {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	b.t.Fatalf("%s never came true on %s", expression, Eval[string](b, `location.href + "\n" + document.body.innerText`))
}

// See waits until an element shows text.
func (b *Browser) See(selector, text string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("document.querySelector(%q).innerText.includes(%q)", selector, text))
}

// Screenshot saves the whole page as NAME.png in the folder that
// PAWL_SCREENSHOTS names. Without that it does nothing.
func (b *Browser) Screenshot(name string) {
	b.t.Helper()
	if folder := os.Getenv("PAWL_SCREENSHOTS"); folder != "" {
		Eval[bool](b, "document.fonts.ready.then(() => true)")
		if err := os.WriteFile(filepath.Join(folder, name+".png"), run(b, chromedp.FullScreenshot(100)), 0o600); err != nil {
			b.t.Fatal(err)
		}
	}
}
