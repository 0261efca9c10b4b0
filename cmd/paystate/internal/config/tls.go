package config

import "crypto/tls"

// Certificate reads the files. It is nil if there are none.
func (t TLS) Certificate() (*tls.Certificate, error) {
	if !t.Enabled() {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(string(t.CertFile), string(t.KeyFile))
	return &pair, err
}

// renewed is next, unless that would turn TLS on or off, which takes a restart.
func (t TLS) renewed(next TLS) TLS {
	if t.Enabled() != next.Enabled() {
		return t
	}
	return next
}
