package limits

import "time"

// The bounds on bank statements.
const (
	// StatementBytes is the largest file. It holds about 100,000 lines of camt.053, or a million of CSV.
	StatementBytes = 128 << 20
	// StatementWait is how long a file may take to arrive and be imported.
	StatementWait = 5 * time.Minute
	// StatementLines is the most lines in one file.
	StatementLines = 2_000_000
	// BankText is the most bytes kept of a line's text.
	BankText = 2000
	// BankDaysEarly is how long before a payout's arrival a line without its reference may be dated.
	BankDaysEarly = 2
	// BankDaysLate is how long after it.
	BankDaysLate = 7
	// BankCandidates is the most payouts that are offered for one doubtful line.
	BankCandidates = 20
	// BankRejections is the most lines that a person can rule out for one payout.
	BankRejections = 100
	// BankListed is the most matched payouts in the overview.
	BankListed = 1000
)
