package record

import "strings"

// PlannedPrefix begins the id of a lookup whose news no webhook was to bring: the answer to a thin event, a ping or a
// refresh, a streamed change, or a listed transaction. Any other lookup that brings news is a fix for a lost webhook.
const PlannedPrefix = "planned_"

// Planned reports whether a lookup's id has the PlannedPrefix.
func Planned(lookupID string) bool { return strings.HasPrefix(lookupID, PlannedPrefix) }
