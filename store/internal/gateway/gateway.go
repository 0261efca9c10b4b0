// Package gateway lets subscribers of the embedded server consume facts, and do nothing else.
package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/streams"
)

const (
	// AskedPrefix takes the place of "$JS." in the subscribers' account.
	AskedPrefix = "asked."
	// PassedPrefix leads from that account to the real "$JS.".
	PassedPrefix = "passed."
	// maxConsumers on JOURNAL, beyond which subscribers get no more.
	maxConsumers = 512
)

// gateway stands between subscribers and JetStream. Permissions alone will not do: they see subjects, while a
// consumer's filter and delivery subject are in the request's body, and they cannot match part of a name.
type gateway struct {
	conn    *nats.Conn
	journal string
	facts   string // the prefix of every fact's subject
}

// Permissions are a subscriber's: to ask the gateway, and to hear its answers.
func Permissions(namespace streams.Namespace) *server.Permissions {
	journal := namespace.Journal()
	var publish []string
	for _, subject := range []string{
		"API.INFO", "API.STREAM.NAMES", "API.STREAM.INFO." + journal, "ACK.>",
		"API.CONSUMER.CREATE." + journal, "API.CONSUMER.CREATE." + journal + ".>", "API.CONSUMER.DURABLE.CREATE." + journal + ".*",
		"API.CONSUMER.INFO." + journal + ".*", "API.CONSUMER.DELETE." + journal + ".*", "API.CONSUMER.MSG.NEXT." + journal + ".*",
	} {
		publish = append(publish, AskedPrefix+subject)
	}
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: publish},
		Subscribe: &server.SubjectPermission{Allow: []string{nats.InboxPrefix + ">"}},
	}
}

// Open serves subscribers until the server stops.
func Open(host nats.InProcessConnProvider, token string, namespace streams.Namespace, log *slog.Logger) error {
	conn, err := nats.Connect("", nats.InProcessServer(host), nats.Token(token), nats.NoReconnect(), nats.CustomInboxPrefix("gateway"),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			log.Warn("a subscriber's request was dropped", "error", err)
		}))
	if err != nil {
		return err
	}
	g := gateway{conn: conn, journal: namespace.Journal(), facts: namespace.Subject("facts", "")}
	// One subscription keeps a client's requests in their order.
	if _, err := conn.Subscribe(AskedPrefix+">", g.handle); err != nil {
		return err
	}
	return conn.Flush()
}

func (g gateway) handle(m *nats.Msg) {
	// The answer is published on the reply subject, with the server's rights.
	if m.Reply != "" && !strings.HasPrefix(m.Reply, nats.InboxPrefix) {
		return
	}
	subject := strings.TrimPrefix(m.Subject, AskedPrefix)
	if subject == "API.STREAM.NAMES" {
		respond(m, server.JSApiStreamNamesResponse{ApiPaged: server.ApiPaged{Total: 1, Limit: 1}, Streams: []string{g.journal}})
		return
	}
	body, err := g.vet(subject, m.Data)
	if err == nil {
		err = g.conn.PublishMsg(&nats.Msg{Subject: PassedPrefix + subject, Reply: m.Reply, Data: body})
	}
	switch {
	case err == nil:
	case strings.HasPrefix(subject, "ACK.") || strings.HasPrefix(subject, "API.CONSUMER.MSG.NEXT."):
		// A body would be taken for a fact, or for a confirmation.
		_ = m.RespondMsg(&nats.Msg{Header: nats.Header{"Status": {"503"}}})
	default:
		refusal := server.ApiError{Code: http.StatusForbidden, ErrCode: uint16(server.JSBadRequestErr), Description: err.Error()}
		respond(m, server.ApiResponse{Error: &refusal})
	}
}

// respond reports nothing: a client that gets no answer asks again.
func respond[T server.ApiResponse | server.JSApiStreamNamesResponse](m *nats.Msg, answer T) {
	if body, err := json.Marshal(answer); err == nil {
		_ = m.Respond(body)
	}
}

// vet gives the body to pass on. The permissions have already limited the subject to the forms here.
func (g gateway) vet(subject string, body []byte) ([]byte, error) {
	tokens := strings.Split(subject, ".")
	if tokens[0] == "ACK" {
		return body, g.vetAck(tokens[1:])
	}
	if tokens[1] != "CONSUMER" {
		return nil, nil
	}
	name := ""
	if rest := tokens[slices.Index(tokens, g.journal)+1:]; len(rest) > 0 {
		name = rest[0]
	}
	if err := vetNames(name); err != nil {
		return nil, err
	}
	if tokens[2] != "CREATE" && tokens[2] != "DURABLE" {
		return body, nil
	}
	request, err := g.vetCreation(body)
	if err == nil {
		err = g.roomFor(cmp.Or(name, request.Config.Name, request.Config.Durable))
	}
	if err != nil {
		return nil, err
	}
	// Encoded anew, so that the server reads just what was checked.
	return json.Marshal(request)
}

// vetAck reads stream.consumer and five numbers, which a newer form precedes with "_", for no domain, and an account.
func (g gateway) vetAck(tokens []string) error {
	if len(tokens) >= 9 && tokens[0] == "_" {
		tokens = tokens[2:]
	}
	if len(tokens) < 7 || tokens[0] != g.journal {
		return errors.New("this acknowledges no fact")
	}
	return vetNames(tokens[1])
}

func vetNames(names ...string) error {
	for _, name := range names {
		// Names become directories, and some file systems ignore case.
		lower := strings.ToLower(name)
		if strings.HasPrefix(lower, streams.OutboxPrefix) || strings.HasPrefix(lower, streams.ReaderPrefix) || strings.ContainsAny(name, "*>") {
			return fmt.Errorf("a consumer's name may not start with %s or %s, or hold a wildcard", streams.OutboxPrefix, streams.ReaderPrefix)
		}
	}
	return nil
}

func (g gateway) vetCreation(body []byte) (*server.CreateConsumerRequest, error) {
	var request server.CreateConsumerRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, fmt.Errorf("the request cannot be read: %w", err)
	}
	c := &request.Config
	if err := vetNames(c.Name, c.Durable); err != nil {
		return nil, err
	}
	if c.DeliverSubject != "" || c.Direct || c.Sourcing {
		return nil, errors.New("only pull consumers are allowed: leave out deliver_subject")
	}
	if c.FilterSubject == "" && len(c.FilterSubjects) == 0 {
		c.FilterSubject = g.facts + ">"
	}
	filters := c.FilterSubjects
	if c.FilterSubject != "" {
		filters = append([]string{c.FilterSubject}, filters...)
	}
	if slices.ContainsFunc(filters, func(filter string) bool { return !strings.HasPrefix(filter, g.facts) }) {
		return nil, fmt.Errorf("every filter must start with %s", g.facts)
	}
	return &request, nil
}

func (g gateway) roomFor(name string) error {
	reply, err := g.conn.Request(PassedPrefix+"API.CONSUMER.NAMES."+g.journal, nil, limits.Request)
	if err != nil {
		return err
	}
	var have server.JSApiConsumerNamesResponse
	if err := json.Unmarshal(reply.Data, &have); err != nil {
		return err
	}
	if have.Total >= maxConsumers && !slices.Contains(have.Consumers, name) {
		return fmt.Errorf("%s has %d consumers, which is the limit: delete those that are not in use", g.journal, have.Total)
	}
	return nil
}
