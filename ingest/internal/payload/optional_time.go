package payload

import "time"

// OptionalTime reads a time that decides no amount or status. It is zero if that is absent or cannot be read.
func OptionalTime(v Value) time.Time { return Optional().Time("", v) }
