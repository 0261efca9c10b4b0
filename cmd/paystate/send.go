package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/providers"
)

const sendTimeout = 15 * time.Second

func sendCommand(g *globals) *cobra.Command {
	var source, target, keyFile string
	c := &cobra.Command{
		Use:   "send FILE",
		Short: "Sign a payload as a source's provider would, and post it",
		Long:  "Sign a payload with the source's first secret, and post it. It is booked like any other. FILE may be - for standard input.",
		Example: `  KROKOPAY_WEBHOOK_SECRET=whsec_... paystate send charge.json
  paystate send --config paystate.yaml --source shop charge.json`,
		Args: takes("FILE"),
		RunE: func(c *cobra.Command, args []string) error {
			loaded, err := config.LoadAvailable(g.configFile(), providers.All())
			if err != nil {
				return err
			}
			if source, err = pickSource(loaded, source); err != nil {
				return err
			}
			body, err := readPayload(c.InOrStdin(), args[0])
			if err != nil {
				return err
			}
			var key []byte
			if keyFile != "" {
				key, err = readPayload(c.InOrStdin(), keyFile)
			}
			if err != nil {
				return err
			}
			s := loaded.Sources[source]
			signed, err := s.Sign(body, strings.TrimSpace(string(key)))
			if err != nil {
				return fmt.Errorf("sign as the source %s: %w", source, err)
			}
			sender, err := client.Trusting(loaded.TLS)
			if err != nil {
				return err
			}
			address := strings.TrimSuffix(withScheme(cmp.Or(target, config.URL(loaded.Listen, loaded.TLS))), "/") + "/webhooks/" + source
			status, text, err := deliver(c.Context(), sender, address, signed)
			if err != nil {
				return fmt.Errorf("is paystate serve running? %w", err)
			} else if status != http.StatusOK {
				return fmt.Errorf("%d %s: %s", status, http.StatusText(status), text)
			}
			events := eventsOf(c.Context(), s, signed)
			if len(events) == 0 {
				terminal.Line(c.OutOrStdout(), "200 OK: %s took the delivery.", source)
			}
			for _, e := range events {
				terminal.Line(c.OutOrStdout(), "200 OK: %s is stored at %s.%s", e.StoredID(), source, caveat(s, e.Body))
			}
			return nil
		},
	}
	g.sourceFlag(c, &source, "the source's `NAME`, if there are several")
	c.Flags().StringVar(&target, "target", "", "the `URL` of the webhook port (default from listen)")
	c.Flags().StringVar(&keyFile, "key", "", "sign with the secret or the private key in this `FILE`")
	return c
}

func readPayload(in io.Reader, path string) ([]byte, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	body, err := io.ReadAll(io.LimitReader(in, ingest.MaxBody+1))
	if len(body) > ingest.MaxBody {
		return nil, fmt.Errorf("%s is over %d bytes, the most that a delivery may have", path, ingest.MaxBody)
	}
	return body, err
}

// eventsOf gives the events that a node finds in a delivery, as far as this process can tell.
func eventsOf(ctx context.Context, s config.Source, d ingest.Delivery) []ingest.Payload {
	account, err := s.Account()
	if err != nil {
		return nil
	}
	d.At = time.Now()
	accepted, _ := account.Accept(ctx, d) // the node's word counts, and it has said 200
	return accepted.Events
}

func deliver(ctx context.Context, sender *http.Client, address string, d ingest.Delivery) (status int, text string, err error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(d.Body))
	if err != nil {
		return 0, "", err
	}
	request.Header = d.Header
	response, err := sender.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 1024))
	return response.StatusCode, strings.TrimSpace(string(answer)), err
}

// caveat warns of a payload that is answered 200 and then books nothing.
func caveat(s config.Source, body []byte) string {
	reading, err := readWebhook(s, body)
	switch {
	case err != nil:
		return fmt.Sprintf(" It is %s: %s", input.Unreadable, err)
	case reading.Ignored != "":
		return fmt.Sprintf(" It is %s: %s", input.Ignored, reading.Ignored)
	}
	return ""
}
