package limits

import "time"

// ClockSkew is how far booking time may be ahead of a node's clock before that is a problem.
const ClockSkew = 5 * time.Minute
