package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/projection/view"
)

const (
	maxShownBody = 256 << 10
	// maxIndenting bounds a body's length times its brackets, since indentation grows with both.
	maxIndenting = 16 << 20
)

type eventPage struct {
	view.Event
	Body     string
	Bytes    int
	Indented bool
	Cut      bool
	// Fault is why the body cannot be shown.
	Fault string
}

func (v *visit) event() (view.Event, error) {
	seq, _ := strconv.ParseUint(v.params.Get("seq"), 10, 63) // anything else finds no event
	e, err := v.view.Event(v.ctx, seq)
	return e, missing(err, "there is no event %.40q", v.params.Get("seq"))
}

// body is the only way from the console to an event's raw bytes.
func (v *visit) body(e view.Event) ([]byte, error) {
	if !v.Session.SeesBodies {
		return nil, forbidden("raw bodies hold personal data, and are hidden from your role")
	}
	return v.node.Query.Body(v.ctx, *e.Seq)
}

func showEvent(v *visit) error {
	e, err := v.event()
	if err != nil {
		return err
	}
	body, err := v.body(e)
	p := eventPage{Event: e, Bytes: len(body)}
	if err != nil {
		p.Fault = v.describe(err)
	}
	var indented bytes.Buffer
	brackets := bytes.Count(body, []byte("{")) + bytes.Count(body, []byte("["))
	if len(body)*brackets <= maxIndenting && json.Indent(&indented, body, "", "  ") == nil {
		body, p.Indented = indented.Bytes(), true
	}
	p.Cut = len(body) > maxShownBody
	lines := strings.Split(string(body[:min(len(body), maxShownBody)]), "\n")
	for i, line := range lines {
		lines[i] = terminal.Text(line)
	}
	p.Body = strings.Join(lines, "\n")
	return render(v, "event", heading{Title: "Event " + e.ID, Section: "/events"}, p)
}

func downloadBody(v *visit) error {
	e, err := v.event()
	if err != nil {
		return err
	}
	body, err := v.body(e)
	if err != nil {
		return err
	}
	v.attach(fmt.Sprintf("event-%d.txt", *e.Seq), "text/plain")
	_, _ = v.w.Write(body) // fails only if the client has gone
	return nil
}
