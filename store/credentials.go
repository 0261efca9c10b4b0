package store

import "crypto/tls"

// Credentials are the secrets of Options that can be replaced while a store is open.
type Credentials struct {
	Password, Token string
	SubscriberToken string
	// SubscriberCertificate is served if Options.SubscriberTLS is set.
	SubscriberCertificate *tls.Certificate
}

// SetCredentials applies to later connections, and leaves the open ones as they are.
func (s *Store) SetCredentials(c Credentials) {
	s.credentials.Store(&c)
	s.subscribers.Set(c.SubscriberToken, c.SubscriberCertificate)
}
