package finance

// Service is one node's reports, corrections and bank statements.
type Service struct{}
