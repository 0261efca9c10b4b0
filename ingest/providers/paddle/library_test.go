package paddle

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/PaddleHQ/paddle-go-sdk/v4"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

func TestPaddlesLibraryTakesOurSignature(t *testing.T) {
	d, _ := sign([]byte(`{"data":"é"}`), "pdl_ntfset_1", time.Now())
	for secret, want := range map[string]bool{"pdl_ntfset_1": true, "pdl_ntfset_2": false} {
		request := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(d.Body))
		request.Header = d.Header
		theirs, err := sdk.NewWebhookVerifier(secret, sdk.VerifierWithTimestampTolerance(time.Hour)).Verify(request)
		ours := verify(d, provider.Source{Secrets: []string{secret}, Tolerance: time.Minute}) == nil
		if err != nil || theirs != want || ours != want {
			t.Errorf("with %s: the library says %t, %v, and we say %t", secret, theirs, err, ours)
		}
	}
}

func TestSignatureHeader(t *testing.T) {
	d, _ := sign([]byte("{}"), "secret", at.At(0))
	other, _ := sign(d.Body, "old", at.At(0))
	ts, h1, _ := strings.Cut(d.Header.Get(signatureHeader), ";")
	for _, c := range []struct {
		header  string
		arrives int
		want    error
	}{
		{other.Header.Get(signatureHeader) + ";" + h1, 0, nil},
		{ts + ";h1=x; " + h1, 60, nil},
		{ts + ";" + h1, 61, signature.Untimely},
		{ts + ";" + h1, -61, signature.Untimely},
		{ts + "1;" + h1, 0, signature.Wrong},
		{h1, 0, signature.Malformed},
		{ts + "," + h1, 0, signature.Malformed},
		{" ", 0, signature.Missing},
	} {
		delivery := ingest.Delivery{Header: http.Header{signatureHeader: {c.header}}, Body: d.Body, At: at.At(c.arrives)}
		if err := verify(delivery, provider.Source{Secrets: []string{"secret"}, Tolerance: time.Minute}); !errors.Is(err, c.want) {
			t.Errorf("%q after %d s: got %v, want %v", c.header, c.arrives, err, c.want)
		}
	}
}

func examples(t *testing.T, name string) []json.RawMessage {
	var page struct{ Data []json.RawMessage }
	if err := json.Unmarshal(at.ModuleFile(t, "github.com/PaddleHQ/paddle-go-sdk/v4", "testdata/"+name), &page); err != nil {
		t.Fatal(err)
	}
	return page.Data
}

// The library's examples give earnings of 565.89 USD and 7.05 GBP, which the adapter does not read.
func TestBalanceIsPaddlesEarnings(t *testing.T) {
	l := at.NewLedger(t, Describe(), input.Settings{})
	for _, body := range examples(t, "transactions.json") {
		_ = l.Hear(ingest.Listed{Origin: input.FromLookup, Body: body, StartedAt: at.At(0)})
	}
	for _, body := range examples(t, "events.json") {
		_ = l.Hear(ingest.Listed{Origin: input.FromBackfill, Body: body})
	}
	if got := l.Balances(); !strings.Contains(got, "provider GBP=7.05, provider USD=565.89,") {
		t.Error(got)
	}
}

func known[K ~string, V any](t *testing.T, table map[string]V, words ...K) {
	t.Helper()
	for _, word := range words {
		if _, ok := table[string(word)]; !ok {
			t.Errorf("%s is unknown", word)
		}
	}
}

func TestEveryWordInPaddlesLibraryIsKnown(t *testing.T) {
	known(t, transactionStatuses, sdk.TransactionStatusDraft, sdk.TransactionStatusReady, sdk.TransactionStatusBilled,
		sdk.TransactionStatusPaid, sdk.TransactionStatusCompleted, sdk.TransactionStatusCanceled, sdk.TransactionStatusPastDue)
	known(t, subscriptionStatuses, sdk.SubscriptionStatusActive, sdk.SubscriptionStatusCanceled, sdk.SubscriptionStatusPastDue,
		sdk.SubscriptionStatusPaused, sdk.SubscriptionStatusTrialing)
	known(t, carriedOut, sdk.AdjustmentStatusApproved, sdk.AdjustmentStatusPendingApproval, sdk.AdjustmentStatusRejected,
		sdk.AdjustmentStatusReversed)
	known(t, effects, sdk.AdjustmentActionCredit, sdk.AdjustmentActionCreditReverse, sdk.AdjustmentActionRefund,
		sdk.AdjustmentActionChargeback, sdk.AdjustmentActionChargebackReverse, sdk.AdjustmentActionChargebackWarning,
		sdk.AdjustmentActionChargebackWarningReverse)
}

func TestEveryEventNameInPaddlesLibraryIsReadOrIgnoredOnPurpose(t *testing.T) {
	source := at.ModuleFile(t, "github.com/PaddleHQ/paddle-go-sdk/v4", "shared.go")
	names := regexp.MustCompile(`EventTypeName = "(.+)"`).FindAllSubmatch(source, -1)
	if len(names) < 50 {
		t.Fatalf("the library has %d names", len(names))
	}
	for _, name := range names {
		if _, ignored, _ := eventNames.Find(string(name[1])); ignored.IgnoredAs == input.UnknownName {
			t.Errorf("%s is unknown", name[1])
		}
	}
}
