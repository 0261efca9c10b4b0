package terminal

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
)

func FuzzTextCannotDriveATerminal(f *testing.F) {
	for _, text := range []string{"São Paulo", "\x1b[2J", "\u009b2J", "a\rb\nc\td", "\u202egnp.exe", "\x7f\U000e0001", "\xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var line, table, encoded strings.Builder
		Line(&line, "%s", text)
		Table(&table, [][]string{{text, "x"}})
		var decoded string
		if err := JSON(&encoded, text); err != nil || json.Unmarshal([]byte(encoded.String()), &decoded) != nil || decoded != string([]rune(text)) {
			t.Fatalf("%q became the JSON %s", text, &encoded)
		}
		for _, printed := range []string{line.String(), table.String(), encoded.String()} {
			if strings.IndexFunc(printed, func(r rune) bool { return !unicode.IsGraphic(r) }) != len(printed)-1 {
				t.Fatalf("%q was printed as %q", text, printed)
			}
		}
	})
}
