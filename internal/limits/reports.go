package limits

// The bounds on a provider's report, beside ReportFile.
const (
	// ReportRows is the most rows in one file. ReportFile holds about 350,000 of Adyen's with its default columns.
	ReportRows = 500_000
	// ReportCell is the most bytes in a cell that is read. An id is made of several, and must stay within Text.
	ReportCell = 200
)
