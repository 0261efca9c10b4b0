package status

import (
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/signature"
)

// explainRefusal says why a webhook was refused, and what to do about it.
func explainRefusal(result ingest.Result) string {
	switch signature.Refusal(result) {
	case signature.Wrong:
		return "Its signature fits none of the source's secrets. Copy the endpoint's signing secret again, and check that no proxy changes the body"
	case signature.Missing, signature.Malformed:
		return "It had no signature of this provider's. Check the URL at the provider, and that no proxy drops the header"
	case signature.Untimely:
		return "It was signed too far from this node's time. Set the node's clock"
	case signature.WrongCredentials:
		return "Its user and password are not the source's basic_auth. Set both alike"
	case signature.OtherEnvironment:
		return "It came from the provider's other environment. Check the source's environment"
	case signature.Untrusted:
		return "Its certificate or token is not trusted. Unless it is a forgery, set the clock or update the system's certificates"
	}
	return "The log's line \"delivery refused\" has the cause"
}
