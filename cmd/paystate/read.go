package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/providers"
)

func readCommand(g *globals) *cobra.Command {
	var source string
	c := &cobra.Command{
		Use:   "read FILE",
		Short: "Show how a source would read a payload, and store nothing",
		Long: "Show how a source would read a payload. It needs no running node and no secret, and exits with 1 if the payload is " +
			"unreadable. FILE may be - for standard input.",
		Example: "  paystate read --config paystate.yaml --source acme sample.json",
		Args:    takes("FILE"),
	}
	g.sourceFlag(c, &source, "the source's `NAME`, if there are several")
	asJSON := jsonFlag(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		loaded, err := config.LoadAvailable(g.configFile(), providers.All())
		if err != nil {
			return err
		}
		name, err := pickSource(loaded, source)
		if err != nil {
			return err
		}
		s := loaded.Sources[name]
		// Only a mapping's mistakes matter here, and another provider's keys may need secrets that are not at hand.
		if _, err := s.Account(); err != nil && (s.Description == nil || s.Mapping() != nil) {
			return fmt.Errorf("sources.%s: %w", name, err)
		}
		body, err := readPayload(c.InOrStdin(), args[0])
		if err != nil {
			return err
		}
		reading, err := readWebhook(s, body)
		switch {
		case err != nil:
			return fmt.Errorf("it would be %s: %w", input.Unreadable, err)
		case *asJSON:
			return terminal.JSON(c.OutOrStdout(), reading)
		}
		printReading(c.OutOrStdout(), reading)
		return nil
	}
	return c
}

func readWebhook(s config.Source, body []byte) (input.Reading, error) {
	reading, err := s.Reader()(input.Event{Origin: input.FromWebhook, Settings: s.Settings(), Body: body})
	if err != nil {
		return reading, err
	}
	return reading, reading.Check()
}

func printReading(out io.Writer, r input.Reading) {
	rows := [][]string{{"type", r.Type}}
	if !r.At.IsZero() {
		rows = append(rows, []string{"time", terminal.Time(r.At)})
	}
	if r.Ask != (input.Ref{}) {
		rows = append(rows, []string{"looks up", r.Ask.Type + " " + r.Ask.ID})
	}
	if r.Ignored != "" {
		terminal.Table(out, append(rows, []string{string(input.Ignored), r.Ignored}))
		return
	}
	for _, object := range append([]input.Reading{r}, r.Also...) {
		if object.Kind != "" {
			rows = append(rows, []string{string(object.Kind), object.ObjectID})
		}
		for _, snapshot := range object.Snapshots {
			text, _ := json.Marshal(snapshot) // it holds nothing that cannot be encoded
			rows = append(rows, memberRows("  ", text)...)
		}
	}
	terminal.Table(out, rows)
}

// memberRows gives a row to each member of a JSON object in its own order, and to those of nested objects.
func memberRows(prefix string, object json.RawMessage) (rows [][]string) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	_, _ = decoder.Token() // the opening brace of what Marshal wrote
	for decoder.More() {
		name, _ := decoder.Token()
		var value json.RawMessage
		_ = decoder.Decode(&value)
		text := string(value)
		_ = json.Unmarshal(value, &text) // only a string loses its quotes
		if strings.HasPrefix(string(value), "{") {
			rows = append(rows, memberRows(fmt.Sprint(prefix, name, "."), value)...)
		} else if !strings.HasPrefix(text, "0001-01-01T") {
			rows = append(rows, []string{fmt.Sprint(prefix, name), text})
		}
	}
	return rows
}
