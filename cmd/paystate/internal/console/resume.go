package console

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	resumePath = "/resume"
	// heldFormCookie carries a form with a typed note through a sign-in, which may pass through the provider and another node.
	heldFormCookie = "paystate_form"
	heldFormLife   = 30 * time.Minute
	// maxCookieValue leaves room for the name within the 4,096 bytes that browsers keep.
	maxCookieValue = 4000
)

// heldForm is a form that was posted and not acted on. Its sender is asked to confirm it.
type heldForm struct {
	Action string
	Note   string
	// Fields are the others.
	Fields url.Values
}

func newHeldForm(action string, posted url.Values) heldForm {
	f := heldForm{Action: action, Fields: maps.Clone(posted)}
	// Browsers send line ends as CRLF, and a page would spell out the CR.
	f.Note = strings.ReplaceAll(posted.Get("note"), "\r\n", "\n")
	f.Fields.Del("note")
	f.Fields.Del("csrf")
	return f
}

// Back is the page that the form was on.
func (f heldForm) Back() string {
	_, rawQuery, _ := strings.Cut(f.Action, "?")
	params, _ := url.ParseQuery(rawQuery) // anything else leads to the overview
	return (&visit{params: params}).back()
}

func (f heldForm) encode() string {
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestCompression) // fails only on a bad level
	_, _ = io.WriteString(w, f.Action+"\n"+f.Fields.Encode()+"\n"+f.Note)
	w.Close()
	return base64.RawURLEncoding.EncodeToString(packed.Bytes())
}

func decodeHeldForm(cookie string) (f heldForm, ok bool) {
	unpacked := flate.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(cookie)))
	text, err := io.ReadAll(io.LimitReader(unpacked, maxForm))
	parts := strings.SplitN(string(text), "\n", 3)
	if err != nil || len(parts) != 3 || !ownAddress.MatchString(parts[0]) {
		return f, false
	}
	fields, err := url.ParseQuery(parts[1])
	return heldForm{Action: parts[0], Note: parts[2], Fields: fields}, err == nil
}

// holdForm answers a form that was posted after its session ended.
func holdForm(v *visit) error {
	f, back := newHeldForm(v.Here(), v.r.PostForm), v.back()
	page := signInPage{Problem: "Your session has ended, so nothing was done. "}
	switch cookie := f.encode(); {
	case f.Note == "":
		page.Problem += "Sign in and try again."
	case len(cookie) > maxCookieValue:
		page.Problem += "Copy your note, which is too long to be kept, and sign in."
		page.Note = f.Note
	default:
		page.Problem += "Your note is kept: sign in to send it."
		v.setCookie(heldFormCookie, cookie, heldFormLife)
		back = resumePath
	}
	return v.askToSignIn(http.StatusUnauthorized, page, back)
}

// confirmOldForm answers a form from before the latest sign-in, as in a tab that was left open.
func confirmOldForm(v *visit) error {
	if v.path == importPath {
		return forbidden("the page was opened before your latest sign-in: go back, and choose the file again")
	}
	f := newHeldForm(v.Here(), v.r.PostForm)
	return render(v, "resume", heading{Title: "Confirm", status: http.StatusForbidden}, f)
}

func showResume(v *visit) error {
	f, held := decodeHeldForm(v.cookie(heldFormCookie))
	v.removeCookie(heldFormCookie)
	if !held {
		return v.redirect("/")
	}
	return render(v, "resume", heading{Title: "Confirm"}, f)
}
