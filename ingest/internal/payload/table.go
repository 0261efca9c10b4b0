package payload

import (
	"strings"

	"github.com/paystate/paystate/domain/input"
)

// Table lists a provider's event names or statuses, so that each one is either understood or ignored on purpose.
type Table[T any] struct {
	// Read gives our meaning of each name, in lower case.
	Read map[string]T
	// Ignore gives, for each reason, the names that are ignored for it. A reason is a whole sentence. A name that ends
	// in * stands for all that begin so. Read wins over Ignore, and a longer name over a shorter one.
	Ignore map[string][]string
}

// Find gives the meaning of a name in any letter case. If it has none, ok is false and ignored is the event's reading.
// A name that is in neither list is marked input.UnknownName, which status counts.
func (t Table[T]) Find(name string) (meaning T, ignored input.Reading, ok bool) {
	lower := strings.ToLower(strings.TrimSpace(name))
	if meaning, ok = t.Read[lower]; ok {
		return meaning, input.Reading{}, true
	}
	ignored = input.Reading{Type: name, Ignored: "The name " + Quote(name) + " is not known.", IgnoredAs: input.UnknownName}
	longest := 0
	for reason, names := range t.Ignore {
		for _, listed := range names {
			prefix, isPrefix := strings.CutSuffix(listed, "*")
			if len(listed) > longest && (listed == lower || isPrefix && strings.HasPrefix(lower, prefix)) {
				ignored.Ignored, ignored.IgnoredAs, longest = reason, "", len(listed)
			}
		}
	}
	return meaning, ignored, false
}

// WrongEnvironment gives the reading of a test event at a live source, or the reverse. For any other, wrong is false.
func WrongEnvironment(test bool, settings input.Settings) (ignored input.Reading, wrong bool) {
	if test == settings.Test {
		return input.Reading{}, false
	}
	reason := "It is from the provider's live environment, and the source takes the test one."
	if test {
		reason = "It is from the provider's test environment, and the source takes the live one."
	}
	return input.Reading{Ignored: reason, IgnoredAs: input.OtherEnvironment}, true
}

// OtherAccount is the reading of an event from an account that the source does not take.
func OtherAccount(account string) input.Reading {
	return input.Reading{Ignored: "It is from the account " + Quote(account) + ", which the source does not take.", IgnoredAs: input.OtherAccount}
}
