package limits

// The bounds on one search.
const (
	// SearchHits is the most objects, events and near references that a search gives, each.
	SearchHits = 50
	// SearchWords is how many words of a text that matches nothing are tried by themselves.
	SearchWords = 8
	// SearchScan is the most charges whose references are looked at for one near match.
	SearchScan = 20_000
)
