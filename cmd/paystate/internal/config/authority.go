package config

import (
	"crypto/x509"
	"fmt"
)

// authorities reads a file of PEM certificates. It gives nil, which stands for the system's, if the path is empty.
func authorities(p Path) (*x509.CertPool, error) {
	if p == "" {
		return nil, nil
	}
	text, err := readSmall(string(p))
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", p)
	}
	return pool, nil
}
