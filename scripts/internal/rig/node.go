package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Secret signs for every source in Sources.
const Secret = "whsec_rig"

// Sources is configuration for one source of each provider, named after it.
const Sources = `
sources:
  krokopay: {provider: krokopay, secrets: [` + Secret + `]}
  kriptogo: {provider: kriptogo, secrets: [` + Secret + `], currency: USDT}
  klappay: {provider: klappay, secrets: [` + Secret + `]}
  stripe: {provider: stripe, secrets: [` + Secret + `]}
`

const patience = 90 * time.Second

// HTTP is the client for all that a rig asks.
var HTTP = &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// Node is one paystate serve.
type Node struct {
	Process
	Name, Dir     string
	Listen, Admin string
	// Token is empty unless the admin port needs one.
	Token string
}

// NewNode makes a node's directory. Settings is YAML for all but node, listen, admin and data_dir.
func NewNode(b Binaries, dir, settings string) (*Node, error) {
	n := &Node{Name: filepath.Base(dir), Dir: dir, Listen: FreeAddress(), Admin: FreeAddress()}
	n.Command, n.LogFile = []string{b.Paystate, "serve", "--config", n.ConfigFile()}, filepath.Join(dir, "log")
	return n, errors.Join(os.MkdirAll(dir, 0o700), n.Configure(settings))
}

// ConfigFile is the path of the node's configuration.
func (n *Node) ConfigFile() string { return filepath.Join(n.Dir, "paystate.yaml") }

// DataDir holds view/, and nats/ if the server is embedded.
func (n *Node) DataDir() string { return filepath.Join(n.Dir, "data") }

// Configure writes the configuration anew.
func (n *Node) Configure(settings string) error {
	text := fmt.Sprintf("node: %q\nlisten: %s\nadmin: {listen: %q}\ndata_dir: data\n%s\n", n.Name, n.Listen, n.Admin, settings)
	return os.WriteFile(n.ConfigFile(), []byte(text), 0o600)
}

// Start launches the node and waits until it is ready.
func (n *Node) Start(ctx context.Context) error {
	if err := n.Launch(); err != nil {
		return err
	}
	return n.AwaitReady(ctx)
}

// AwaitReady waits for /readyz.
func (n *Node) AwaitReady(ctx context.Context) error {
	return Until(ctx, patience, func() error {
		if !n.Running() {
			return fmt.Errorf("%w: %s exited: %s", ErrGiveUp, n.Name, n.LogTail())
		}
		_, err := Get[struct{}](ctx, n, "/readyz")
		return err
	})
}

// Status is part of /v1/status.
type Status struct {
	Healthy   bool     `json:"healthy"`
	Problems  []string `json:"problems"`
	Warnings  []string `json:"warnings"`
	Events    *uint64  `json:"events"`
	Pending   *uint64  `json:"pending"`
	LagMillis int64    `json:"lag_ms"`
	NATS      struct {
		BytesUsed     int64 `json:"bytes_used"`
		SyncConfirmed bool  `json:"sync_confirmed"`
	} `json:"nats"`
	Projection struct {
		Node   string `json:"node"`
		Here   bool   `json:"here"`
		Halted string `json:"halted"`
	} `json:"projection"`
}

// Settle waits until the node's view holds every stored event.
func (n *Node) Settle(ctx context.Context) error {
	return Until(ctx, patience, func() error {
		s, err := Get[Status](ctx, n, "/v1/status")
		if err == nil && (s.Pending == nil || *s.Pending > 0) {
			return fmt.Errorf("%s has not caught up: %q", n.Name, s.Problems)
		}
		return err
	})
}

// Run runs a command with the node's configuration, and gives all that it printed and its exit status.
func (n *Node) Run(ctx context.Context, args ...string) (output string, status int, err error) {
	command := exec.CommandContext(ctx, n.Command[0], append(args, "--config", n.ConfigFile())...)
	command.Env = append(os.Environ(), n.Env...)
	text, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	return string(text), command.ProcessState.ExitCode(), err
}

// Post delivers a payload, signed with Secret, to the source that is named after the provider.
func (n *Node) Post(ctx context.Context, provider string, body []byte) (status int, err error) {
	return n.PostSigned(ctx, provider, Secret, body)
}

// PostSigned is Post with another secret.
func (n *Node) PostSigned(ctx context.Context, provider, secret string, body []byte) (status int, err error) {
	scheme := Schemes[provider]
	header := http.Header{scheme.Header: {scheme.Sign(body, secret, time.Now())}}
	status, _, err = Request(ctx, http.MethodPost, "http://"+n.Listen+"/webhooks/"+provider, header, body)
	return status, err
}

// Call makes a request to the admin port.
func (n *Node) Call(ctx context.Context, method, path string, body []byte) (status int, answer []byte, err error) {
	return Request(ctx, method, "http://"+n.Admin+path, http.Header{"Authorization": {"Bearer " + n.Token}}, body)
}

// Request makes one request with a JSON body, and reads the whole answer.
func Request(ctx context.Context, method, address string, header http.Header, body []byte) (status int, answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = header
	header.Set("Content-Type", "application/json")
	response, err := HTTP.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

// Get reads one JSON answer from the admin port.
func Get[T any](ctx context.Context, n *Node, path string) (value T, err error) {
	status, answer, err := n.Call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return value, err
	} else if status != http.StatusOK {
		return value, fmt.Errorf("GET %s: %d %s", path, status, answer)
	}
	err = json.Unmarshal(answer, &value)
	return value, err
}

// List reads every page of a list. The path may have a query.
func List[T any](ctx context.Context, n *Node, path string) (items []T, err error) {
	address, err := url.Parse(path)
	if err != nil {
		return nil, err
	}
	query := address.Query()
	for query.Set("limit", "1000"); ; {
		address.RawQuery = query.Encode()
		page, err := Get[struct {
			Data       []T     `json:"data"`
			NextCursor *string `json:"next_cursor"`
		}](ctx, n, address.String())
		items = append(items, page.Data...)
		if err != nil || page.NextCursor == nil {
			return items, err
		}
		query.Set("cursor", *page.NextCursor)
	}
}
