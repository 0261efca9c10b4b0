package payload

// First is the first of the values that is given, for a field that has several names.
func First(values ...Value) Value {
	for _, v := range values {
		if v.Given() {
			return v
		}
	}
	return ""
}
