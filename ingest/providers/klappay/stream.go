package klappay

import (
	"net/url"
	"strings"
)

// streams is a provider.Streamer.
type streams struct{}

// Stream gives the path of a charge's server-sent events, and the name of those that readLookup reads.
func (streams) Stream(id string) (path, event string) {
	// Escaping dots keeps an id such as ".." from naming another path.
	return charges + "/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E") + "/events", "charge"
}

// MaxStreams leaves four of a key's 20 streams to the merchant's own programs.
func (streams) MaxStreams() int { return 16 }
