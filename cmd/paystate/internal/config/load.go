package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/paystate/paystate/ingest/provider"
)

const maxFileBytes = 1 << 20

// Load reads and checks a file. With no path, it makes a source for each provider's secret in the environment.
func Load(path string, providers provider.Set) (*Config, error) {
	if path == "" {
		return fromEnvironment(providers)
	}
	c, err := read(path, providers, func(string) bool { return true })
	if err == nil {
		err = c.Check()
	}
	return c, inFile(path, err)
}

// LoadAvailable is for commands that need only part of a configuration, run by somebody who may not hold every secret.
// A variable or file that is missing gives an empty value, and values are not checked.
func LoadAvailable(path string, providers provider.Set) (*Config, error) {
	if path == "" {
		c, _ := fromEnvironment(providers)
		return c, nil
	}
	c, err := read(path, providers, func(string) bool { return false })
	return c, inFile(path, err)
}

// LoadStore is Load for the keys that say where the streams are, and LoadAvailable for the rest. It opens no subscriber port.
func LoadStore(path string) (*Config, error) {
	if path == "" {
		return Default(), nil
	}
	c, err := read(path, nil, func(key string) bool {
		return key == "data_dir" || strings.HasPrefix(key, "nats.") && key != "nats.subscriber_token"
	})
	if err == nil {
		p := &problems{}
		c.NATS.Listen, c.NATS.SubscriberToken = "", ""
		c.NATS.check(p)
		err = errors.Join(*p...)
	}
	return c, inFile(path, err)
}

func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", path, strings.ReplaceAll(err.Error(), "\n", "\n"+path+": "))
}

// read with no providers skips the keys that are a provider's own.
func read(path string, providers provider.Set, needs func(key string) bool) (*Config, error) {
	inputs := Inputs{}
	inputs.note(Path(path))
	text, err := readSmall(path)
	if err != nil {
		return nil, err
	}
	c, err := parse(text, path, providers, needs)
	if c != nil {
		maps.Copy(c.Inputs, inputs)
	}
	return c, err
}

func parse(text []byte, path string, providers provider.Set, needs func(key string) bool) (*Config, error) {
	var root, second yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	if err := documents.Decode(&root); errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty")
	} else if err != nil {
		return nil, explain(err, text)
	}
	if err := documents.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || !isNull(second.Content[0])) {
		if err != nil {
			return nil, explain(err, text)
		}
		return nil, fmt.Errorf("line %d: a second document follows the first, and would be ignored", second.Line)
	}
	c, d := Default(), &decoder{providers: providers, dir: filepath.Dir(path), needs: needs, inputs: Inputs{}}
	c.File, c.Inputs, c.DataDir = path, d.inputs, d.path(c.DataDir)
	c.Providers = providers
	d.decode(root.Content[0], reflect.ValueOf(c).Elem(), "")
	return c, errors.Join(d.problems...)
}

// slips are the usual causes of a syntax error, which the library's messages do not name.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab, and YAML takes only spaces"},
	{regexp.MustCompile("(?m)^```"), "is the fence of a Markdown code block: remove it"},
	{regexp.MustCompile(`\x{A0}`), "has a no-break space: type it again as a plain one"},
	{regexp.MustCompile(`(?m)^[^#\n]*([\[,] *|\{.*: +)\$\{`), `has ${NAME} inside [ ] or { }, where it needs quotes: "${NAME}"`},
}

func explain(err error, text []byte) error {
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(text); at != nil {
			err = fmt.Errorf("%w\nline %d %s", err, 1+bytes.Count(text[:at[0]], []byte("\n")), slip.advice)
		}
	}
	return err
}

func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is over 1 MiB", path)
	}
	return text, err
}
