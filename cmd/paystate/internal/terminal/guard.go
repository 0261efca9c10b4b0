package terminal

import (
	"io"
	"os"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// Guard passes a download on to a file or pipe unchanged, and to a terminal without its control characters.
func Guard(out *os.File) io.Writer {
	if !term.IsTerminal(int(out.Fd())) {
		return out
	}
	return transform.NewWriter(out, runes.Map(func(r rune) rune {
		if r == '\n' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}))
}
