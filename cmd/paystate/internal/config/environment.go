package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/paystate/paystate/ingest/provider"
)

// Variables gives an indented line for each provider, with the variables that make a source of it. Optional ones are in brackets.
func Variables(providers provider.Set) string {
	var choices strings.Builder
	for _, name := range providers.Names() {
		var required, optional []string
		for _, v := range providers[name].Variables {
			if v.Need == provider.Required {
				required = append(required, v.Name)
			} else {
				optional = append(optional, "["+v.Name+"]")
			}
		}
		if len(required) > 0 {
			fmt.Fprintf(&choices, "      %s\n", strings.Join(slices.Insert(optional, 0, strings.Join(required, " with ")), " "))
		}
	}
	return choices.String()
}

// NothingToServe says how to begin.
func NothingToServe(providers provider.Set) error {
	return fmt.Errorf(`there is no configuration file, and no provider's secret in the environment.

  To look around first:   paystate demo
  To take webhooks, set one of these and run paystate serve again:
%s  For everything else:    paystate serve --config paystate.yaml`, Variables(providers))
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// fromEnvironment makes a source of each provider whose first variable is set.
func fromEnvironment(providers provider.Set) (*Config, error) {
	c, d := Default(), &decoder{providers: providers, literal: true}
	c.Providers = providers
	environment := Word(strings.ToLower(cmp.Or(variable("PAYSTATE_ENVIRONMENT"), "live")))
	d.problems.oneOf("PAYSTATE_ENVIRONMENT", environment, "live", "test")
	for _, name := range providers.Names() {
		variables := providers[name].Variables
		if len(variables) == 0 || variable(variables[0].Name) == "" {
			continue
		}
		keys := &yaml.Node{Kind: yaml.MappingNode}
		setKey(keys, "provider", name)
		setKey(keys, "environment", string(environment))
		for _, v := range variables {
			value := variable(v.Name)
			d.problems.require(value != "" || v.Need != provider.Required, v.Name,
				"is not set, and %s needs it for the source's %s", variables[0].Name, v.Key)
			if value != "" {
				setKey(keys, v.Key, value)
			}
		}
		source := fresh(reflect.TypeFor[Source]())
		d.decode(keys, source, "sources."+name)
		c.Sources[name], _ = reflect.TypeAssert[Source](source)
	}
	if len(c.Sources) == 0 {
		return c, NothingToServe(providers)
	}
	return c, cmp.Or(errors.Join(d.problems...), c.Check())
}

// setKey puts a value under a key such as api.key.
func setKey(section *yaml.Node, key, value string) {
	text := func(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value} }
	name, rest, nested := strings.Cut(key, ".")
	if !nested {
		section.Content = append(section.Content, text(name), text(value))
		return
	}
	for i := 0; i < len(section.Content); i += 2 {
		if section.Content[i].Value == name {
			setKey(section.Content[i+1], rest, value)
			return
		}
	}
	inner := &yaml.Node{Kind: yaml.MappingNode}
	setKey(inner, rest, value)
	section.Content = append(section.Content, text(name), inner)
}
