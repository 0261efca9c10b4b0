// Package provider declares how a payment provider describes itself. docs/adding-a-provider.md is the guide.
package provider

import (
	"net/url"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
)

// Description is all that the rest of the engine knows of one provider.
type Description struct {
	// Name is stored with every event, so it never changes.
	Name string
	// Read reads a webhook's event.
	Read ReadFunc
	// ReadMapped takes the place of Read for a provider whose Keys are a Mapper.
	ReadMapped func(body, mapping []byte, settings input.Settings) (input.Reading, error)
	// ReadLookup reads what the API's functions returned. It is nil for a provider that cannot be asked.
	ReadLookup ReadFunc
	// Resolution is the finest step of the provider's times. It goes into every reading that names none.
	Resolution time.Duration
	// Settles says that it reports a charge's settlement, without which `fulfill_on: settled` would never ship.
	Settles bool
	// Estimates says that its figures are not its accounting record, so reports mark them and a tie-out cannot be made.
	Estimates bool
	// GlobalIDs says that no two accounts share a charge's id, so two sources with the same charge hear one account.
	GlobalIDs bool
	// SecretIDs says that its ids are credentials, as Google's purchase tokens are. Logs then show LogID instead.
	SecretIDs bool
	// Secrets says whether a source has signing secrets.
	Secrets Need
	// Keys gives a source's own keys, with their defaults.
	Keys func() Keys
	// Variables make a source when there is no configuration file, if the first of them is set.
	Variables []Variable
}

// LogID is how an object's id is shown in a log.
func (d *Description) LogID(id string) string {
	if !d.SecretIDs || id == "" {
		return id
	}
	return ingest.Payload{Body: []byte(id)}.StoredID()
}

// ReadFunc turns a payload into a reading, and does no I/O. An error makes the event unreadable: it names the field and
// the cause, and the reading beside it keeps the type, kind and object id as far as they were understood.
type ReadFunc func(body []byte, settings input.Settings) (input.Reading, error)

// Need says whether something must be set.
type Need int

// The needs.
const (
	Required Need = iota
	Optional
	Unused
)

// Variable is an environment variable that stands for one of a source's keys.
type Variable struct {
	Name string
	// Key is such as secrets, currency, api.key or one of the provider's own.
	Key  string
	Need Need
}

// Keys is a pointer to a struct whose fields with a yaml tag are keys of a source, beside those that all sources have.
// A field is a string, Secret, Word, Path, bool, int or time.Duration, or a list, map, struct or pointer of them.
type Keys interface {
	// Options are the keys that reading depends on. Every event carries them, so they are short and hold no secret.
	// A ReadFunc gets each with Option.
	Options() url.Values
	// Open checks the keys, and makes no request. Each problem is one error of an errors.Join, and begins with its key:
	// "capture is required".
	Open(Source) (Account, error)
}

// Mapper is Keys that say how to read a payload. That is written to the log once, and events name it by its hash.
type Mapper interface {
	Mapping() []byte
}

// NoKeys is the Keys of a provider that has none of its own.
func NoKeys(open func(Source) (Account, error)) func() Keys {
	keys := &noKeys{open} // one for all sources, which then compare as equal
	return func() Keys { return keys }
}

type noKeys struct {
	open func(Source) (Account, error)
}

func (*noKeys) Options() url.Values              { return nil }
func (k *noKeys) Open(s Source) (Account, error) { return k.open(s) }

// Option gives one of the Options that an event carries, or "".
func Option(settings input.Settings, name string) string {
	options, _ := url.ParseQuery(settings.Options) // Values.Encode wrote it
	return options.Get(name)
}

// Secret is text that no log or error may show.
type Secret string

// String keeps a secret out of anything that is printed by accident.
func (Secret) String() string { return "[secret]" }

// Word is one of a few fixed choices, in lower case however it was typed.
type Word string

// Path is a file or directory. A relative one starts at the configuration file's directory.
type Path string

// Source holds the keys that all sources have.
type Source struct {
	Secrets []string
	// Tolerance is how far a signed time may be from now.
	Tolerance time.Duration
	Settings  input.Settings
	// Transactions is reconcile.transactions: the merchant wants the movements of the balance to be fetched.
	Transactions bool
	// API is the source's api section, or zero if it has none.
	API Credentials
}

// Credentials are api.url, api.id, api.key_id and api.key, for an Auth.Token that is made from them.
type Credentials struct {
	// URL is empty for the provider's own.
	URL            string
	ID, KeyID, Key string
}

// Account is a provider, set up for one source. It lasts until the configuration is reloaded, and may hold a cache.
type Account struct {
	Accept ingest.AcceptFunc
	// RefusalStatus is what the provider expects for a bad signature. Zero means 400.
	RefusalStatus int
	// Sign makes the delivery that the provider would send, for `paystate send` and tests. Its body may differ from the
	// payload, and its Content-Type is JSON unless it says otherwise. The secret is the source's first, or else the text
	// of the file that `send --key` names.
	Sign func(payload []byte, secret string, at time.Time) (ingest.Delivery, error)
	// API is nil for a provider that cannot be asked. It is used only if the source has an api.key.
	API *API
	// Report turns a report file of the provider's into items FromLookup, whose StartedAt may be zero. It needs no
	// api.key. It gives the same items for the same rows, and an error that names the cause for a file that it cannot read.
	Report func(file []byte, found Found) error
}
