package config

import (
	"strings"
	"testing"

	"github.com/paystate/paystate/ingest/providers"
)

func TestASlipOfTheHandIsNamed(t *testing.T) {
	t.Setenv("TOKEN", "$LITERAL")
	const asVariable = "admin.tokens[0].token looks like a variable's name"
	token := func(value string) string { return "admin:\n  tokens: [{name: ops, token: " + value + "}]\n" }
	for text, want := range map[string]string{
		token(`$TOKEN`): asVariable, token(`"${TOKEN"`): asVariable, token(`"$(TOKEN)"`): asVariable, token(`"{{TOKEN}}"`): asVariable, token(`"%TOKEN%"`): asVariable,
		token(`"${TOKEN}"`): "", token(`"$${TOKEN}"`): "", token(`"$2b$12$abc"`): "",
		token(`${TOKEN}`):                        "line 2 has ${NAME} inside",
		"sources:\n a:\n  secrets: [${TOKEN}]\n": "line 3 has ${NAME} inside",
		token(`“abc”`):                           "token is in curly quotes", token(`"“abc”"`): "", "node: ‘${TOKEN}’\n": "node is in curly quotes",
		"```yaml\nlisten: a\n```\n":         "line 1 is the fence",
		"admin:\n\tlisten: a\n":             "line 2 is indented with a tab",
		"listen:\u00a0a # b\ndata_dir: c\n": "line 1 has a no-break space",
	} {
		_, err := parse([]byte(text), "paystate.yaml", providers.All(), func(string) bool { return true })
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
