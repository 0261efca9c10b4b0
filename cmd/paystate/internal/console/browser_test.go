package console_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/paystate/paystate/internal/assert"
)

var closeBrowser = func() {}

func TestMain(m *testing.M) {
	m.Run()
	closeBrowser()
}

var errNoChromium = errors.New("there is no Chromium on PATH")

// sharedBrowser starts the one Chromium that all tests use.
var sharedBrowser = sync.OnceValues(func() (context.Context, error) {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			var ctx context.Context
			ctx, closeBrowser = chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
				chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Getuid() == 0), chromedp.Flag("disable-background-networking", true),
				chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
			)...)
			ctx, _ = chromedp.NewContext(ctx)
			return ctx, chromedp.Do(ctx, chromedp.Navigate("about:blank"))
		}
	}
	return nil, errNoChromium
})

type chromium struct {
	t   *testing.T
	ctx context.Context
}

// refusedPage is what the browser logs of the sign-in page, and of a refused form.
var refusedPage = regexp.MustCompile("status of (401|409|422)")

// openChromium opens a window with cookies of its own. It fails the test if any page logs an error, as a breach of the
// content policy does, or asks for anything outside the bases.
func openChromium(t *testing.T, bases ...string) chromium {
	t.Helper()
	ctx, err := sharedBrowser()
	if errors.Is(err, errNoChromium) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	assert.NoError(t, err)
	ctx, closeWindow := chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	ctx, cancel := context.WithTimeout(ctx, 4*time.Minute)
	var watching sync.WaitGroup
	t.Cleanup(func() { closeWindow(); cancel(); watching.Wait() })
	assert.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)))

	messages, requests, requested := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent), 0
	watching.Go(func() {
		for message, err := range messages {
			if err == nil && message.Type != "debug" && !refusedPage.MatchString(message.Text) {
				t.Errorf("the browser logged %s: %s", message.Type, message.Text)
			}
		}
	})
	watching.Go(func() {
		for sent, err := range requests {
			if err != nil {
				break
			}
			// The browser draws its own date picker from a data: address.
			requested++
			inside := slices.ContainsFunc(bases, func(base string) bool { return strings.HasPrefix(sent.Request.URL, base+"/") })
			if !inside && !strings.HasPrefix(sent.Request.URL, "data:") {
				t.Errorf("a page asked for %s", sent.Request.URL)
			}
		}
		if requested == 0 {
			t.Error("no request was seen at all")
		}
	})
	return chromium{t, ctx}
}

// follow does something that loads a page, which must show the phrases.
func (c chromium) follow(step chromedp.Action[chromedp.Void], phrases ...string) {
	c.t.Helper()
	_, err := chromedp.RunResponse(c.ctx, step)
	assert.NoError(c.t, err)
	text := evaluate[string](c, "document.body.innerText")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			c.t.Fatalf("the page does not show %q:\n%s", phrase, text)
		}
	}
}

func evaluate[T any](c chromium, expression string) T {
	c.t.Helper()
	value, err := chromedp.Run(c.ctx, chromedp.Evaluate[T](expression))
	assert.NoError(c.t, err)
	return value
}

// tabTo presses Tab until the focus is on such an element.
func (c chromium) tabTo(selector string) {
	c.t.Helper()
	for range 100 {
		assert.NoError(c.t, chromedp.Do(c.ctx, chromedp.KeyEvent(kb.Tab)))
		if evaluate[bool](c, "document.activeElement.matches(`"+selector+"`)") {
			return
		}
	}
	c.t.Fatalf("Tab does not reach %s", selector)
}

// expectToFit opens all that is folded away, and looks for what scrolls sideways and for figures that break over lines.
func (c chromium) expectToFit(page string, width int64) {
	c.t.Helper()
	wide := evaluate[[]string](c, `document.querySelectorAll("details").forEach(d => d.open = true);
		[...document.querySelectorAll("html, .card")].filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText.slice(0, 60))`)
	broken := evaluate[[]string](c, `[...document.querySelectorAll(".number, .number > b")].flatMap(e => [...e.childNodes]).filter(node => {
		const figure = node.data?.match(/^\S*[0-9]/), range = new Range();
		return figure && (range.setStart(node, 0), range.setEnd(node, figure[0].length), range.getClientRects().length > 1);
	}).map(node => node.data)`)
	if len(wide)+len(broken) > 0 {
		c.t.Errorf("%.80s at %d px scrolls sideways in %q, and breaks the figures %q", page, width, wide, broken)
	}
}

// photograph saves the page at both widths, if PAYSTATE_SCREENSHOTS names a folder, and checks that it fits a phone.
func (c chromium) photograph(name string) {
	c.t.Helper()
	for _, width := range []int64{360, 1280} {
		assert.NoError(c.t, chromedp.Do(c.ctx, chromedp.EmulateViewport(width, 800)))
		if folder := os.Getenv("PAYSTATE_SCREENSHOTS"); folder != "" {
			png, err := chromedp.Run(c.ctx, chromedp.FullScreenshot(100))
			assert.NoError(c.t, err)
			assert.NoError(c.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d.png", name, width)), png, 0o600))
		}
		c.expectToFit(name, width)
	}
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func typeInto(selector, text string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(chromedp.CSS(selector), text+kb.Enter)
}

func TestInChromium(t *testing.T) {
	w := start(t, tokens)
	w.fill()
	c := openChromium(t, w.AdminURL())

	c.follow(chromedp.Navigate(w.AdminURL()), "Sign in")
	c.follow(typeInto("[name=token]", writeToken), "Overview", "Booked in BRL")
	c.follow(typeInto("[name=q]", "  ORDER-DEAD "), "Paid, but your system has not been told")
	c.follow(click(".records a"), "Booked a sale of 49.90 BRL")
	c.follow(click(".timeline a"), `"id": "evt_ch_dead_paid"`)

	c.follow(click(`.menu [href="/deliveries"]`), "2 attempts failed")
	eventually(t, "the other order is shipped", func() bool { return w.shipped.Load() == 1 })
	c.follow(click(`[action^="/redrive"] button`), "Queued to be sent again")
	eventually(t, "the dead delivery arrives", func() bool { return w.shipped.Load() == 2 })

	c.tabTo(`[href="/reviews"]`)
	c.follow(chromedp.KeyEvent(kb.Enter), "Received 90.00 of 100.00 USDT")
	c.tabTo("textarea")
	assert.NoError(t, chromedp.Do(c.ctx, chromedp.KeyEvent("network fee"+kb.Enter)))
	c.tabTo("[value=accept]")
	c.follow(chromedp.KeyEvent(kb.Enter), "Nothing to decide")
	c.follow(click(`[href="/reviews?show=closed"]`), "Accepted by support", "network fee")
	c.follow(click(".review a"), `<script>alert(1)</script>\x00\r\n`, "The provider received 90.00 USDT")

	w.underpay(strings.Repeat("long", 120))
	// Of each sort of page, the one with most on it.
	fullest := map[string]page{}
	for _, p := range w.signIn(writeToken).crawl() {
		address, _ := url.Parse(p.address)
		if sort := address.Path; len(p.body) > len(fullest[sort].body) {
			fullest[sort] = p
		}
	}
	for _, p := range fullest {
		c.follow(chromedp.Navigate(w.AdminURL() + p.address))
		for _, width := range []int64{360, 820} {
			assert.NoError(t, chromedp.Do(c.ctx, chromedp.EmulateViewport(width, 740)))
			c.expectToFit(p.address, width)
		}
	}
	c.follow(click(`[action="/sign-out"] button`), "Sign in")
}
