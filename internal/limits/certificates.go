package limits

import "time"

// The bounds on the signing certificates that deliveries name, for each source on each node.
const (
	// Certificates is the most that are kept.
	Certificates = 16
	// CertificateBurst fetches may be made at once, and then one each CertificateEvery.
	CertificateBurst = 5
	CertificateEvery = 2 * time.Second
	// FetchCertificate bounds one fetch, within AcceptDelivery.
	FetchCertificate = 4 * time.Second
	// CertificateBytes is the most in a certificate with its chain.
	CertificateBytes = 64 << 10
)
