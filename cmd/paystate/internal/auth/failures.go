package auth

import (
	"errors"
	"hash/maphash"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/internal/limits"
)

// ErrTooManyFailures refuses a credential without saying whether it was right.
var ErrTooManyFailures = errors.New("too many sign-ins from this address have failed: wait a minute, and try again")

// failures limits how fast each address can guess.
type failures struct {
	log  *slog.Logger
	seed maphash.Seed

	mu        sync.Mutex
	byAddress *simplelru.LRU[netip.Prefix, *record]
}

// record holds hashes of what one address has presented.
type record struct {
	allowance *rate.Limiter
	// wrong are the latest failures. A repeat is no new guess, so a program with an outdated token locks nobody out.
	wrong []uint64
	// proven are the secrets that have worked. They go on working, so a guesser cannot stop a shop at the same address.
	proven map[uint64]bool
	logged bool
}

func newFailures(log *slog.Logger) *failures {
	byAddress, _ := simplelru.NewLRU[netip.Prefix, *record](limits.SignInAddresses, nil) // fails only on a size below 1
	return &failures{log: log, seed: maphash.MakeSeed(), byAddress: byAddress}
}

// judge admits or refuses a presented credential. The secret is the one that it matched, or empty.
func (f *failures) judge(address netip.Prefix, presented string, secret config.Secret) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	r, known := f.byAddress.Get(address)
	if !known {
		r = &record{allowance: rate.NewLimiter(rate.Every(limits.FailedSignInEvery), limits.FailedSignIns), proven: map[uint64]bool{}}
		f.byAddress.Add(address, r)
	}
	guess, matched := maphash.String(f.seed, presented), maphash.String(f.seed, string(secret))
	switch {
	case r.proven[matched]:
		return nil
	case r.allowance.Tokens() < 1:
		if !r.logged {
			f.log.Warn("too many failed sign-ins", "from", address)
		}
		r.logged = true
		return ErrTooManyFailures
	case secret != "":
		r.proven[matched] = true
		return nil
	case !slices.Contains(r.wrong, guess):
		r.allowance.Allow()
		r.wrong = append(r.wrong[max(0, len(r.wrong)+1-limits.FailedSignIns):], guess)
		r.logged = false
	}
	return ErrUnknown
}

// exhausted reports whether judge would refuse an address even if it proved the secret.
func (f *failures) exhausted(address netip.Prefix, secret config.Secret) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	r, known := f.byAddress.Get(address)
	return known && r.allowance.Tokens() < 1 && !r.proven[maphash.String(f.seed, string(secret))]
}

// clientAddress is the nearest hop that is not a trusted proxy. One IPv6 host can use a whole /64, so that counts as one.
func clientAddress(admin config.Admin, r *http.Request) netip.Prefix {
	address := parseHop(r.RemoteAddr)
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for _, hop := range slices.Backward(hops) {
		earlier := parseHop(strings.TrimSpace(hop))
		if !admin.IsProxy(address) || !earlier.IsValid() {
			break
		}
		address = earlier
	}
	network, _ := address.Prefix(min(address.BitLen(), 64)) // the length is always in range
	return network
}

// parseHop takes an address with or without a port, and gives the zero address for anything else.
func parseHop(text string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap()
	}
	address, _ := netip.ParseAddr(text)
	return address.Unmap()
}
