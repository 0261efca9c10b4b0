package ingest

import (
	"context"
	"net/http"
	"time"

	"github.com/paystate/paystate/domain/input"
)

// Delivery is one request from a provider, or from anybody who claims to be one.
type Delivery struct {
	Header http.Header
	Body   []byte
	// At is when it arrived, or when it is signed.
	At time.Time
}

// AcceptFunc judges a delivery. A signature.Refusal says that it is not authentic. Any other error means that there is
// no telling, and is answered 503. It is called from many goroutines, and its errors are logged, so they quote no body.
type AcceptFunc func(ctx context.Context, d Delivery) (Accepted, error)

// Accepted is what a delivery holds. The zero value is answered 503.
type Accepted struct {
	// Authentic says that the provider sent it. Without that, no event is stored.
	Authentic bool
	// Events are stored in this order. The delivery is answered 200 once all are on disk.
	Events []Payload
	// Ping is an object that the delivery only names, and which anybody may have named. It is looked up before the
	// delivery is answered, and nothing but the provider's answer is stored. So a ping is never a duplicate.
	Ping input.Ref
	// Reply is the body of the 200.
	Reply string
}

// Payload is one event of a delivery.
type Payload struct {
	// ID is what its repeats share. If it is empty or too long, a hash of Body stands in.
	ID   string
	Body []byte
}
