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
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
)

const sendTimeout = 15 * time.Second

func sendCommand(g *globals) *cobra.Command {
	var source, target string
	c := &cobra.Command{
		Use:   "send FILE",
		Short: "Sign a payload as a source's provider would, and post it",
		Long:  "Sign a payload with the source's first secret, and post it. It is booked like any other. FILE may be - for standard input.",
		Example: `  KROKOPAY_WEBHOOK_SECRET=whsec_... paystate send charge.json
  paystate send --config paystate.yaml --source shop charge.json`,
		Args: takes("FILE"),
		RunE: func(c *cobra.Command, args []string) error {
			loaded, err := config.LoadAvailable(g.configFile())
			if err != nil {
				return err
			}
			if source, err = pickSource(loaded, source); err != nil {
				return err
			}
			s := loaded.Sources[source].Receiving()
			if s.Provider == nil || len(s.Secrets) == 0 || s.Secrets[0] == "" {
				return fmt.Errorf("the source %s has no provider or no secret here: paystate config check says why", source)
			}
			body, err := readPayload(c.InOrStdin(), args[0])
			if err != nil {
				return err
			}
			sender, err := client.Trusting(loaded.TLS)
			if err != nil {
				return err
			}
			address := strings.TrimSuffix(withScheme(cmp.Or(target, config.URL(loaded.Listen, loaded.TLS))), "/") + "/webhooks/" + source
			status, text, err := deliver(c.Context(), sender, address, s, body)
			if err != nil {
				return fmt.Errorf("is paystate serve running? %w", err)
			} else if status != http.StatusOK {
				return fmt.Errorf("%d %s: %s", status, http.StatusText(status), text)
			}
			terminal.Line(c.OutOrStdout(), "200 OK: %s is stored at %s.%s", ingest.EventID(s.Provider, body), source, caveat(s, body))
			return nil
		},
	}
	g.sourceFlag(c, &source, "the source's `NAME`, if there are several")
	c.Flags().StringVar(&target, "target", "", "the `URL` of the webhook port (default from listen)")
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

// deliver signs with the source's first secret.
func deliver(ctx context.Context, sender *http.Client, address string, s ingest.Source, body []byte) (status int, text string, err error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	scheme := s.Provider.Scheme()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(scheme.Header, scheme.Sign(body, s.Secrets[0], time.Now()))
	response, err := sender.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 1024))
	return response.StatusCode, strings.TrimSpace(string(answer)), err
}

// caveat warns of a payload that is answered 200 and then books nothing.
func caveat(s ingest.Source, body []byte) string {
	reading, err := s.Provider.Read(body, s.Settings)
	if err == nil && reading.Ignored == "" {
		err = reading.Check()
	}
	switch {
	case err != nil:
		return fmt.Sprintf(" It is %s: %s", domain.Unreadable, err)
	case reading.Ignored != "":
		return fmt.Sprintf(" It is %s: %s", domain.Ignored, reading.Ignored)
	}
	return ""
}
