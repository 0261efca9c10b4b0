package adyen

import (
	"context"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

const (
	// reportRef is the type of Ref for a report. Its id is the path under downloads.
	reportRef = "report"
	downloads = "/reports/download/"
)

// reportPath is all that may be downloaded. Its groups are the account's level and the file's name.
var reportPath = regexp.MustCompile(`^(MerchantAccount|Company)/\w[\w.-]{0,99}/(\w[\w.-]{0,199})$`)

// api only downloads reports. Its key is a report user's API key, or that user's password if api.id is set.
func api(s provider.Source) *provider.API {
	a := &provider.API{
		URL: "https://ca-live.adyen.com", PerMinute: 60, MaxReply: limits.ReportFile,
		Auth: provider.Auth{Header: "X-API-Key"}, Contents: download, Lookup: lookup,
	}
	if s.Settings.Test {
		a.URL = "https://ca-test.adyen.com"
	}
	if s.API.ID != "" {
		a.Auth = provider.Auth{Basic: true}
	}
	return a
}

// reportAvailable asks for a settlement details report. The notice's URL is not signed, so its host is never used. The
// path is made of the signed account and file name, and only a company's name is taken from the URL.
func (e *event) reportAvailable() input.Reading {
	file := e.PSPReference.Text()
	switch name := strings.ToLower(file); {
	case !strings.HasPrefix(name, "settlement_detail"):
		return input.Reading{Ignored: "Only the settlement details report is read."}
	case !e.settings.CanLookUp:
		return input.Reading{Ignored: "The report is not downloaded, since the source has no api.key. Set one, or import the file."}
	case !strings.HasSuffix(name, ".csv") && !strings.HasSuffix(name, ".tsv"):
		e.r.Fail("pspReference", "the report is not CSV: choose that format for it at Adyen")
	}
	path := "MerchantAccount/" + e.MerchantAccount.Text() + "/" + file
	if address, err := url.Parse(e.Reason.Text()); err == nil {
		if match := reportPath.FindStringSubmatch(strings.TrimPrefix(address.Path, downloads)); match != nil && match[1] == "Company" && match[2] == file {
			path = match[0]
		}
	}
	if !reportPath.MatchString(path) {
		e.r.Fail("merchantAccountCode or pspReference", "is not a name in a report's address")
	}
	return input.Reading{Ask: input.Ref{Type: reportRef, ID: path}}
}

// lookup only records that a report's question is answered, since download has stored its rows by then.
func lookup(_ context.Context, _ provider.Client, ref input.Ref) ([]byte, error) {
	if ref.Type != reportRef {
		return nil, remote.Unsupported(ref)
	}
	return json.Marshal(reportPart{Downloaded: ref.ID})
}

func download(ctx context.Context, client provider.Client, ref input.Ref, found provider.Found) error {
	if ref.Type != reportRef || !reportPath.MatchString(ref.ID) {
		return nil
	}
	file, err := client.Get(ctx, downloads+ref.ID, nil)
	if err != nil {
		return err
	}
	return listReport(file, found)
}
