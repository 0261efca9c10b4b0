package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func shopSecret(letter string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(letter, 32)))
}

// shop is a destination's receiver.
type shop struct {
	url string

	mu       sync.Mutex
	secret   string
	once     map[string]http.HandlerFunc // by charge: how its next attempt is answered, if not with a 200
	keys     map[string][]string         // by charge: the key of each attempt
	accepted map[string]bool
}

func newShop(t *testing.T) *shop {
	s := &shop{secret: shopSecret("a"), once: map[string]http.HandlerFunc{}, keys: map[string][]string{}, accepted: map[string]bool{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var fact domain.Fact
		s.mu.Lock()
		verifier, _ := webhooks.NewWebhook(s.secret)
		answer := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }
		if verifier.Verify(body, r.Header) == nil && json.Unmarshal(body, &fact) == nil {
			s.keys[fact.ObjectID] = append(s.keys[fact.ObjectID], r.Header.Get("Idempotency-Key"))
			answer = s.once[fact.ObjectID]
			s.accepted[fact.ObjectID] = s.accepted[fact.ObjectID] || answer == nil
			delete(s.once, fact.ObjectID)
		}
		s.mu.Unlock()
		if answer != nil {
			answer(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// settings has the sender say who it is in the query.
func (s *shop) settings(sender, secret, retry string) string {
	return rig.Sources + fmt.Sprintf("destinations: {orders: {url: '%s/?%s', secret: %s, types: charge.fulfill, retry: %s}}\n", s.url, sender, secret, retry)
}

func (s *shop) answerOnce(charge string, answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.once[charge] = answer
}

func (s *shop) attempts(charge string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.keys[charge])
}

func (s *shop) await(t *testing.T, charge string) {
	t.Helper()
	eventually(t, charge+" is accepted", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.accepted[charge]
	})
}

func awaitOutbox(t *testing.T, n *rig.Node, waiting, retrying, dead uint64) {
	t.Helper()
	assert.NoError(t, rig.Until(t.Context(), 90*time.Second, func() error {
		all, err := rig.List[outbox.Status](t.Context(), n, "/v1/destinations")
		if err == nil && (all[0].Unknown != "" || all[0].Waiting != waiting || all[0].Retrying != retrying || all[0].Dead != dead) {
			return fmt.Errorf("the destination stands at %+v", all[0])
		}
		return err
	}))
}

func fail(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }

func TestAKillAroundASendOnOneNode(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	killAroundSends(t, s, startNode(t, s.settings("node", s.secret, "[2s]")))
}

func TestAKillAroundASendOnThreeNodes(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := newCluster(t, 3, 3, rig.Sources)
	for _, n := range c.Nodes {
		assert.NoError(t, n.Configure(c.NATSSettings()+s.settings(n.Name, s.secret, "[2s]")))
	}
	assert.NoError(t, c.Start(t.Context()))
	killAroundSends(t, s, c.Nodes...)
}

func killAroundSends(t *testing.T, s *shop, nodes ...*rig.Node) {
	// living starts a lone node again. In a cluster the others have to do without the dead one.
	living := func() *rig.Node {
		if i := slices.IndexFunc(nodes, (*rig.Node).Running); i >= 0 {
			return nodes[i]
		}
		assert.NoError(t, nodes[0].Start(t.Context()))
		return nodes[0]
	}
	revive := func() {
		for _, n := range nodes {
			if !n.Running() {
				assert.NoError(t, n.Start(t.Context()))
			}
		}
	}
	// killSender kills the node that makes the charge's first attempt, once the receiver has done its part.
	killSender := func(charge string, part func(http.ResponseWriter)) {
		killed := make(chan struct{})
		s.answerOnce(charge, func(w http.ResponseWriter, r *http.Request) {
			part(w)
			nodes[slices.IndexFunc(nodes, func(n *rig.Node) bool { return n.Name == r.URL.RawQuery })].Kill()
			close(killed)
		})
		revive()
		_, _ = nodes[0].Post(t.Context(), "krokopay", paid(charge)) // the kill can come before the answer
		eventually(t, "the sender is killed", func() bool {
			select {
			case <-killed:
				return true
			default:
				return false
			}
		})
		living()
	}
	answered := func(status int) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) {
			w.Header().Set("Content-Length", "0")
			w.WriteHeader(status)
			_ = http.NewResponseController(w).Flush()
		}
	}

	run(t, nodes[0], 0, "outbox", "pause", "orders")
	deliver(t, nodes[0], paid("before"))
	nodes[0].Kill()
	assert.Equal(t, "attempts before the kill", len(s.attempts("before")), 0)
	run(t, living(), 0, "outbox", "resume", "orders")

	killSender("during", func(http.ResponseWriter) {})
	s.await(t, "during")
	s.await(t, "before")

	killSender("after_a_failure", answered(http.StatusInternalServerError))
	killSender("after", answered(http.StatusOK))
	s.await(t, "after_a_failure")
	awaitOutbox(t, living(), 0, 0, 0)

	assert.NoError(t, living().Settle(t.Context()))
	facts := list[domain.Fact](t, living(), "/v1/facts?type=charge.fulfill")
	assert.Equal(t, "fulfilments", len(facts), 4)
	for _, fact := range facts {
		assert.Equal(t, "the keys of "+fact.ObjectID, slices.Compact(s.attempts(fact.ObjectID)), []string{fact.ID})
	}
}

func TestTheOutboxOutlastsANATSServer(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := startCluster(t, 3, 2, s.settings("node", s.secret, "[]"))
	var charges []string
	for i := range 30 {
		charges = append(charges, fmt.Sprint("ch_", i))
		s.answerOnce(charges[i], fail)
		deliver(t, c.Nodes[0], paid(charges[i]))
	}
	awaitOutbox(t, c.Nodes[1], 0, 0, 30)
	c.Servers[0].Kill()
	eventually(t, "a redrive succeeds", func() bool {
		status, _, _ := c.Nodes[1].Call(t.Context(), http.MethodPost, "/v1/outbox/orders/redrive", nil)
		return status == http.StatusOK
	})
	for _, charge := range charges {
		s.await(t, charge)
	}
	awaitOutbox(t, c.Nodes[0], 0, 0, 0)
}

func TestAnOperatorFindsAndRedrivesADeadDelivery(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	n := startNode(t, s.settings("hidden", s.secret, "[]"))
	for _, charge := range []string{"ch_1", "ch_2", "ch_3"} {
		s.answerOnce(charge, fail)
		deliver(t, n, paid(charge))
	}
	awaitOutbox(t, n, 0, 0, 3)
	id := s.attempts("ch_2")[0]
	status := run(t, n, 1, "status")
	expectText(t, status, "UNWELL", "orders: 3 deliveries are dead")
	expectText(t, run(t, n, 0, "outbox", "list", "--state", "Dead"), id, "ch_2", "HTTP 500")
	for path, want := range map[string]string{
		"/metrics":                      `paystate_outbox_attempts_total{destination="orders",result="refused"} 3`,
		"/v1/deliveries?object_id=ch_2": `"fact_id":"` + id + `","destination":"orders","state":"dead"`,
		"/v1/outbox?destination=order":  "no such destination",
		"/v1/outbox?state=deed":         "retrying, dead",
	} {
		_, answer, err := n.Call(t.Context(), http.MethodGet, path, nil)
		assert.NoError(t, err)
		expectText(t, string(answer), want)
	}

	expectText(t, run(t, n, 1, "outbox", "redrive", "orders", ""), "FACT or --all")
	expectText(t, run(t, n, 1, "outbox", "redrive", "orders", "fact_0"), "no such retrying or dead delivery")
	expectText(t, run(t, n, 0, "outbox", "redrive", "orders", id), "due: 1")
	awaitOutbox(t, n, 0, 0, 2)
	assert.Equal(t, "the keys", s.attempts("ch_2"), []string{id, id})
	expectText(t, run(t, n, 0, "outbox", "redrive", "orders", "--all"), "due: 2")
	awaitOutbox(t, n, 0, 0, 0)
	run(t, n, 0, "status")
	for _, private := range []string{"hidden", s.secret} {
		if strings.Contains(n.Log()+status, private) {
			t.Errorf("the log or the status holds %q", private)
		}
	}
}

func TestHistoryIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	n := startNode(t, rig.Sources)
	deliver(t, n, paid("too_early"))
	reload := func(times int) {
		assert.NoError(t, n.Configure(s.settings("node", s.secret, "[1h]")))
		n.Signal(syscall.SIGHUP)
		eventually(t, "the node has reloaded", func() bool { return strings.Count(n.Log(), "configuration reloaded") == times })
	}
	reload(1)
	deliver(t, n, paid("sent"))
	s.await(t, "sent")
	s.mu.Lock()
	s.secret = shopSecret("b")
	s.mu.Unlock()
	reload(2)
	s.answerOnce("owed", fail)
	deliver(t, n, paid("owed"))
	awaitOutbox(t, n, 0, 1, 0)

	backup := filepath.Join(n.Dir, "backup.zip")
	run(t, n, 0, "replay")
	run(t, n, 0, "backup", backup)
	assert.NoError(t, n.Stop())
	assert.NoError(t, os.RemoveAll(n.DataDir()))
	run(t, n, 0, "restore", backup)
	assert.NoError(t, n.Start(t.Context()))
	deliver(t, n, paid("later"))
	s.await(t, "later")
	s.await(t, "owed") // the shop has answered, which ends its outage
	awaitOutbox(t, n, 0, 0, 0)
	for charge, want := range map[string]int{"too_early": 0, "sent": 1, "owed": 2, "later": 1} {
		assert.Equal(t, "attempts for "+charge, len(s.attempts(charge)), want)
	}
}

func TestTailFollowsFactsOverARestart(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources)
	deliver(t, n, paid("ch_old"))
	expectText(t, run(t, n, 1, "tail", "--type", "charge.fulfil"), "type", "one of", "charge.fulfill")
	follow := func(name string, flags ...string) *rig.Process {
		p := &rig.Process{Command: append([]string{binaries.Paystate, "tail", "--config", n.ConfigFile()}, flags...), LogFile: filepath.Join(n.Dir, name)}
		logOnFailure(t, name, p)
		assert.NoError(t, p.Launch())
		eventually(t, "tail has begun", func() bool { return strings.Contains(p.Log(), "Following") })
		return p
	}
	asJSON, asText := follow("json", "--json", "--type", "charge.fulfill"), follow("text", "--from-beginning")
	deliver(t, n, paid("ch_1"))
	n.Kill()
	assert.NoError(t, n.Start(t.Context()))
	deliver(t, n, paid("ch_2"))
	eventually(t, "both have printed the last fact", func() bool {
		return strings.Contains(asJSON.Log(), "ch_2") && strings.Contains(asText.Log(), "order_ch_2")
	})
	assert.NoError(t, asJSON.Stop())
	var charges []string
	for line := range strings.Lines(asJSON.Log()) {
		if fact := (domain.Fact{}); json.Unmarshal([]byte(line), &fact) == nil {
			charges = append(charges, fact.ObjectID)
		}
	}
	assert.Equal(t, "the charges", charges, []string{"ch_1", "ch_2"})
	expectText(t, asText.Log(), "ch_old  10 BRL")
}
