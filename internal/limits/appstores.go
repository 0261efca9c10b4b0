package limits

const (
	// AppleToken is the most bytes in a signed notification. A real one, with its two inner tokens, has about 20,000.
	AppleToken = 128 << 10
	// AppleChains is how many verified certificate chains a source remembers. Apple signs with one or two at a time.
	AppleChains = 16
	// GoogleToken is the most bytes in a push's bearer token. A real one has about 1,000.
	GoogleToken = 8 << 10
	// GoogleKeys is the most bytes in Google's set of public keys.
	GoogleKeys = 64 << 10
)
