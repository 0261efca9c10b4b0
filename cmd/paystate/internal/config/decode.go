package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/paystate/paystate/ingest/provider"
)

// maxValues keeps anchors that refer to each other from multiplying without end.
const maxValues = 100_000

// decoder walks the document itself, since the library's errors quote values, which may be secrets, and name no key.
type decoder struct {
	providers provider.Set
	dir       string
	needs     func(key string) bool // whether a missing variable or file is a problem
	// literal takes values as they are, with no ${NAME} in them.
	literal  bool
	values   int
	problems problems
	// inputs gathers the files that the document names, unless it is nil.
	inputs Inputs
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func (d *decoder) fail(node *yaml.Node, key, format string, args ...any) {
	d.problems.require(false, fmt.Sprintf("line %d: %s", node.Line, cmp.Or(key, "the file")), format, args...)
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, key string) {
	node = cmp.Or(node.Alias, node)
	d.values++
	if d.values == maxValues {
		d.fail(node, "", "has over %d values", maxValues)
	}
	if d.values >= maxValues || isNull(node) {
		return
	}
	if into.Type() == reflect.TypeFor[time.Time]() {
		d.scalar(node, into, key)
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(fresh(into.Type().Elem()).Addr())
		d.decode(node, into.Elem(), key)
	case reflect.Struct, reflect.Map:
		d.mapping(node, into, key)
	case reflect.Slice:
		items := node.Content
		if node.Kind != yaml.SequenceNode { // one value is a list of one
			items = []*yaml.Node{node}
		}
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			d.decode(item, into.Index(i), fmt.Sprintf("%s[%d]", key, i))
		}
	default:
		d.scalar(node, into, key)
	}
}

func fresh(t reflect.Type) reflect.Value {
	value := reflect.New(t)
	if section, ok := reflect.TypeAssert[defaulted](value); ok {
		section.setDefaults()
	}
	return value.Elem()
}

func (d *decoder) mapping(node *yaml.Node, into reflect.Value, key string) {
	var entries map[string]yaml.Node
	if node.Kind != yaml.MappingNode {
		d.fail(node, key, "must be a set of keys with values")
		return
	} else if err := node.Decode(&entries); err != nil {
		d.fail(node, key, "cannot be read: %s", strings.Join(strings.Fields(err.Error()), " "))
		return
	}
	fields := map[string]reflect.Value{}
	if into.Kind() == reflect.Map {
		into.Set(reflect.MakeMap(into.Type()))
	} else {
		addFields(fields, into)
	}
	if source, ok := reflect.TypeAssert[*Source](into.Addr()); ok {
		defer source.useAPI(keysOf(entries["reconcile"]))
		name := entries["provider"]
		if !d.chooseProvider(source, &name, key) { // then its keys cannot be told from mistakes
			maps.DeleteFunc(entries, func(name string, _ yaml.Node) bool { return !fields[name].IsValid() })
		} else {
			addFields(fields, reflect.ValueOf(source.Keys).Elem())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry, at := entries[name], strings.TrimPrefix(key+"."+name, ".")
		if field, known := fields[name]; known {
			d.decode(&entry, field, at)
		} else if into.Kind() == reflect.Map {
			value := fresh(into.Type().Elem())
			d.decode(&entry, value, at)
			into.SetMapIndex(reflect.ValueOf(name), value)
		} else {
			d.fail(&entry, at, "is an unknown key; the keys here are: %s", strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
	}
}

// keysOf tells which keys of a section have a value.
func keysOf(section yaml.Node) func(key string) bool {
	var entries map[string]yaml.Node
	_ = section.Decode(&entries) // decoding the section says what is wrong with it
	return func(key string) bool {
		entry, given := entries[key]
		return given && !isNull(&entry)
	}
}

func addFields(fields map[string]reflect.Value, section reflect.Value) {
	for field, value := range section.Fields() {
		if name := field.Tag.Get("yaml"); name != "" {
			fields[name] = value
		}
	}
}

// chooseProvider reports whether the source names a known provider. If not, Check says so.
func (d *decoder) chooseProvider(source *Source, name *yaml.Node, key string) bool {
	quiet := decoder{dir: d.dir, needs: d.needs}
	quiet.decode(name, reflect.ValueOf(&source.Provider).Elem(), key)
	source.choose(d.providers)
	return source.Description != nil
}

func (d *decoder) scalar(node *yaml.Node, into reflect.Value, key string) {
	if node.Kind != yaml.ScalarNode {
		d.fail(node, key, "must be a single value")
		return
	}
	if !d.literal && node.Style == 0 && curlyQuoted.MatchString(node.Value) {
		d.fail(node, key, `is in curly quotes, which would be part of the value: type them again as "`)
		return
	}
	text, complete := d.expand(node, key)
	if !complete {
		into.SetZero()
		return
	}
	want, err := "a whole number", error(nil)
	switch value := into.Addr().Interface().(type) {
	case *Secret:
		if !d.literal && mistyped.MatchString(node.Value) {
			d.fail(node, key, "looks like a variable's name, which would itself be the secret: write it as ${NAME}")
		}
		*value = Secret(text)
	case *string:
		*value = text
	case *Word:
		*value = Word(strings.ToLower(text))
		if *value == "false" && strings.HasSuffix(key, ".orders") { // Helm reads YAML 1.1, in which a bare off is false
			*value = "off"
		}
	case *Path:
		*value = d.path(Path(text))
		d.inputs.note(*value)
	case *time.Duration:
		want = "a duration such as 500ms, 30s, 10m or 72h"
		*value, err = time.ParseDuration(strings.ToLower(text))
	case *time.Time:
		want = "a date such as 2026-11-01, or a time such as 2026-11-01T09:00:00+01:00"
		*value, err = parseTime(text)
	case *slog.Level:
		want, err = "debug, info, warn or error", value.UnmarshalText([]byte(text))
	case *bool:
		want, err = "true or false", (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(value)
	default:
		err = (&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!int", Value: text}).Decode(value)
	}
	if err != nil {
		d.fail(node, key, "is %.40q, and must be %s", node.Value, want)
	}
}

// parseTime reads a date, which is in UTC, or an RFC 3339 time.
func parseTime(text string) (time.Time, error) {
	if len(text) == len(time.DateOnly) {
		return time.Parse(time.DateOnly, text)
	}
	t, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "T", 1)))
	return t.UTC(), err
}

func (d *decoder) path(p Path) Path {
	if p == "" || filepath.IsAbs(string(p)) {
		return p
	}
	return Path(filepath.Join(d.dir, string(p)))
}

var (
	reference = regexp.MustCompile(`\$?\$\{[^}]*\}`)
	// curlyQuoted is what a word processor or a chat makes of a quoted value.
	curlyQuoted = regexp.MustCompile(`^[“”„‘’].*[“”‘’]$`)
	// mistyped matches $NAME, $(NAME), {NAME}, %NAME% and a ${NAME that is never closed.
	mistyped = regexp.MustCompile(`^(\$\(?|\{+|%)[A-Z][A-Z0-9_]*[)}%]*$|^\$\{[^}]*$`)
)

// expand replaces ${NAME} and ${file:PATH}. What they bring in is a value, and is never parsed or expanded again.
func (d *decoder) expand(node *yaml.Node, key string) (text string, complete bool) {
	if d.literal {
		return node.Value, true
	}
	complete = true
	text = reference.ReplaceAllStringFunc(node.Value, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		value, err := d.lookUp(match[2 : len(match)-1])
		complete = complete && err == nil
		if err != nil && d.needs(key) {
			d.fail(node, key, "needs %s", err)
		}
		return strings.TrimSpace(value)
	})
	return strings.TrimSpace(text), complete
}

func (d *decoder) lookUp(name string) (string, error) {
	path, isFile := strings.CutPrefix(name, "file:")
	if !isFile {
		// An empty nats.url would start an embedded server beside the cluster, so empty counts as unset.
		if value := os.Getenv(name); strings.TrimSpace(value) != "" {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s, which is not set or is empty", name)
	}
	file := d.path(Path(path))
	d.inputs.note(file)
	text, err := readSmall(string(file))
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return "", fmt.Errorf("a file that cannot be read: %w", err)
	}
	return string(text), nil
}
