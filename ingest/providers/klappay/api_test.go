package klappay

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func TestListFollowsCursors(t *testing.T) {
	client := at.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Query().Get("cursor") {
		case "":
			fmt.Fprintf(w, `{"data":[%s,%s],"nextCursor":"a&b","hasMore":true}`, bare("pending", "", ""), bare("expired", "", "", "id", `"c2"`))
		case "a&b":
			fmt.Fprint(w, `{"data":[],"nextCursor":"c","hasMore":true}`)
		default:
			fmt.Fprintf(w, `{"data":[%s],"nextCursor":null,"hasMore":false}`, bare("confirmed", "30.5", "", "id", `"c3"`))
		}
	})
	began := time.Now()
	var ids []string
	err := listSince(t.Context(), client, at.At(0).In(time.FixedZone("", 3600)), func(l ingest.Listed) error {
		if l.Origin != input.FromLookup || l.StartedAt.Before(began) {
			t.Errorf("origin %s, started at %s", l.Origin, l.StartedAt)
		}
		ids = append(ids, at.Must(t)(readLookup(l.Body, input.Settings{})).ObjectID)
		return nil
	})
	if err != nil || !slices.Equal(ids, []string{"c1", "c2", "c3"}) {
		t.Errorf("listed %v: %v", ids, err)
	}
	if want := "/v1/charges?cursor=a%26b&limit=100&since=2026-06-01T12%3A00%3A00Z"; client.Asked[1] != want {
		t.Errorf("asked %s, want %s", client.Asked[1], want)
	}
}

func TestListNeverPassesAPartForTheWhole(t *testing.T) {
	for body, want := range map[string]string{
		`{"data":[],"nextCursor":"a","hasMore":true}`:  "repeats the cursor",
		`{"data":[],"nextCursor":null,"hasMore":true}`: "gives no cursor",
		`{"error":{}}`: "data is missing",
		`<html>`:       "invalid character",
		`{"data":[{}],"nextCursor":"a","hasMore":true}`: "enough",
	} {
		err := listSince(t.Context(), at.Answer(t, body), time.Time{}, func(ingest.Listed) error { return errors.New("enough") })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}
