package outbox

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paystate/paystate/domain"
)

const (
	everyType = "*.*"
	// minKeyBytes is the shortest key that Standard Webhooks allows.
	minKeyBytes = 24
	// maxRetryAfter is the longest that a receiver can put off an attempt beyond the schedule.
	maxRetryAfter = 24 * time.Hour
)

// Environment says whose facts a destination takes.
type Environment string

// The environments.
const (
	Both Environment = ""
	Live Environment = "live"
	Test Environment = "test"
)

func (e Environment) takes(test bool) bool { return e == Both || test == (e == Test) }

// Destination is where facts go, and how.
type Destination struct {
	URL string
	// Secrets each sign every attempt, so that a receiver can change over in its own time.
	Secrets []string
	// Types are fact types, or such as "ledger.*". None means all.
	Types []string
	// Environment keeps test payments from a live shop, and live ones from a test shop.
	Environment Environment
	// Retry is the waits between attempts. When they are used up, the delivery is dead.
	Retry   []time.Duration
	Timeout time.Duration
	// Concurrency is the most attempts under way on one node.
	Concurrency int
	// FromBeginning makes a new destination start with the first fact ever booked, and not with the next.
	FromBeginning bool
}

// CheckSecret never quotes the secret.
func CheckSecret(secret string) error {
	if _, err := webhooks.NewWebhook(secret); err != nil || !strings.HasPrefix(secret, "whsec_") {
		return errors.New(`must be whsec_ and then base64: make one with  echo "whsec_$(openssl rand -base64 32)"`)
	}
	if size := len(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "=")) * 3 / 4; size < minKeyBytes {
		return fmt.Errorf("holds a key of %d bytes, and needs at least %d", size, minKeyBytes)
	}
	return nil
}

// CheckType refuses a type that would match nothing, since a misspelt one would lose facts in silence.
func CheckType(pattern string) error {
	if slices.ContainsFunc(domain.FactTypes(), func(t domain.FactType) bool { return covers(pattern, string(t)) }) {
		return nil
	}
	return fmt.Errorf(`%.80q matches no fact: use a type such as order.fulfill, a family such as "ledger.*", or "*"`, pattern)
}

// covers reports whether a pattern matches a type, or all that another pattern matches.
func covers(pattern, factType string) bool {
	family, _, _ := strings.Cut(factType, ".")
	return pattern == factType || pattern == family+".*" || pattern == everyType || pattern == "*"
}

// disjoint gives the same choice of types in one form, and with no overlap, which JetStream would refuse.
func disjoint(patterns []string) []string {
	if len(patterns) == 0 || slices.Contains(patterns, "*") {
		return []string{everyType}
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(patterns)))
	return slices.DeleteFunc(sorted, func(p string) bool {
		return slices.ContainsFunc(patterns, func(other string) bool { return other != p && covers(other, p) })
	})
}

// wait is the step's wait and up to a tenth more, or what the receiver asked for if that is longer.
func (d Destination) wait(step int, retryAfter time.Duration) time.Duration {
	wait := max(d.Retry[step], retryAfter)
	return wait + rand.N(wait/10+1)
}
