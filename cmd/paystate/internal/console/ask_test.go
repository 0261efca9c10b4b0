package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

var providerFailures = []int32{http.StatusUnauthorized, http.StatusInternalServerError, http.StatusTooManyRequests}

// until loads a page again, as its Refresh header has a browser do, until it shows the phrase.
func (v *visitor) until(p page, phrase string) page {
	v.t.Helper()
	eventually(v.t, p.address+" shows "+phrase, func() bool {
		if strings.Contains(p.text(), phrase) {
			return true
		}
		if p.header.Get("Refresh") == "" {
			v.t.Fatalf("%s does not show %q, and does not load itself again: %s", p.address, phrase, p.text())
		}
		p = v.get(p.address)
		return false
	})
	return p
}

func TestAFailedQuestionShowsItsReasonOnItsChargeAlone(t *testing.T) {
	t.Parallel()
	for _, status := range providerFailures {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := start(t, "")
			w.providerStatus.Store(status)
			w.charge("ch_lost", "", "pending", 700)
			w.charge("ch_other", "", "pending", 700)
			v := w.stranger()
			v.until(v.submit(v.search("ch_lost"), "/refresh"), "could not be asked").shows(http.StatusOK, fmt.Sprint(status))
			v.search("ch_lost").shows(http.StatusOK, "the question failed")
			v.search("ch_other").hides("was asked")
		})
	}
}

func TestAnUnknownChargeLeavesNoPhantom(t *testing.T) {
	v := start(t, "").stranger()
	v.until(v.submit(v.search("ch_typo"), "/refresh", "source", "kroko"), "knows no such charge").shows(http.StatusOK, "Ask the provider now")
	v.search("ch_typo").shows(http.StatusOK, "Nothing was found", "Ask the provider now")
	v.search("1002").hides("Ask the provider")
	v.get("/charges").shows(http.StatusOK, "No charges yet")
	v.get("/").hides("Lookups failing")
	v.submit(v.search("ch_other"), "/refresh", "source", "kripto").shows(http.StatusConflict, "has no api.key")
}
