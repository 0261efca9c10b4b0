package fold

import "slices"

// withLeast adds texts to a sorted set and keeps the first, which are the same in whichever order they came.
func withLeast(set, texts []string, limit int) []string {
	for _, text := range texts {
		if text != "" {
			set = withMember(set, text)
			set = set[:min(len(set), limit)]
		}
	}
	return set
}

// withMember returns the sorted set with member in it, leaving the given slice alone.
func withMember(set []string, member string) []string {
	i, found := slices.BinarySearch(set, member)
	if found {
		return set
	}
	return withItem(set, i, false, member)
}

func hasMember(set []string, member string) bool {
	_, found := slices.BinarySearch(set, member)
	return found
}

// withItem returns a copy of items in which item replaces, or is inserted at, position i.
func withItem[T any](items []T, i int, replace bool, item T) []T {
	rest := items[i:]
	if replace {
		rest = rest[1:]
	}
	return slices.Concat(items[:i], []T{item}, rest)
}

// without returns a copy of items that lacks those for which drop is true.
func without[T any](items []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), drop)
}
