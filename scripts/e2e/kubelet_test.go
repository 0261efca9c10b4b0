package e2e

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/paystate/paystate/internal/assert"
)

const chart = root + "/docs/deploy/chart"

// tool runs a program that .ci/run installs, and gives its standard output.
func tool(t *testing.T, name string, args ...string) (output, complaint string, err error) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	// go test's cache sees only the files that this process opens.
	assert.NoError(t, filepath.WalkDir(root+"/docs/deploy", func(_ string, _ os.DirEntry, err error) error { return err }))
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), name, args...)
	command.Stderr = &stderr
	text, err := command.Output()
	return string(text), stderr.String(), err
}

func mustTool(t *testing.T, name string, args ...string) string {
	t.Helper()
	output, complaint, err := tool(t, name, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", name, strings.Join(args, " "), err, output, complaint)
	}
	return output
}

// manifest is the part of a Kubernetes object that these tests act on.
type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Replicas  int
		Groups    []ruleGroup
		Selector  yaml.Node
		Resources claimSize
		Claims    []struct{ Spec struct{ Resources claimSize } } `yaml:"volumeClaimTemplates"`
		Template  struct {
			Metadata struct{ Labels, Annotations map[string]string }
			Spec     struct{ Containers []podContainer }
		}
	}
}

type claimSize struct{ Requests struct{ Storage string } }

type podContainer struct {
	Args      []string
	Env       []struct{ Name, Value string }
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type probe struct {
	Get struct{ Path string } `yaml:"httpGet"`
}

func (m manifest) container() podContainer { return m.Spec.Template.Spec.Containers[0] }

// environment expands $(NAME) as Kubernetes does. Given are the values that come from a field or a secret.
func (c podContainer) environment(given map[string]string) (env []string) {
	var references []string
	for _, v := range c.Env {
		value, found := given[v.Name]
		if !found {
			value = strings.NewReplacer(references...).Replace(v.Value)
		}
		env, references = append(env, v.Name+"="+value), append(references, "$("+v.Name+")", value)
	}
	return env
}

// release is what the chart renders under the name "pay".
type release []manifest

// render applies replacements, in pairs, to the whole output: they stand in for a pod's own paths, ports and names.
func render(t *testing.T, mode string, replacements []string, sets ...string) (r release) {
	t.Helper()
	args := []string{"template", "pay", chart, "--values", chart + "/ci/" + mode + "-values.yaml"}
	for _, set := range sets {
		args = append(args, "--set", set)
	}
	documents := yaml.NewDecoder(strings.NewReader(strings.NewReplacer(replacements...).Replace(mustTool(t, "helm", args...))))
	for {
		var m manifest
		err := documents.Decode(&m)
		if errors.Is(err, io.EOF) {
			return r
		}
		assert.NoError(t, err)
		r = append(r, m)
	}
}

func (r release) find(t *testing.T, kind, name string) manifest {
	t.Helper()
	i := slices.IndexFunc(r, func(m manifest) bool { return m.Kind == kind && m.Metadata.Name == name })
	if i < 0 {
		t.Fatalf("the chart has no %s %s", kind, name)
	}
	return r[i]
}

// project updates a volume as the kubelet does: each file is a link through ..data, which one rename points elsewhere.
func project(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	data, version := filepath.Join(dir, "..data"), ".."+rand.Text()
	previous, _ := os.Readlink(data) // there is none at first
	assert.NoError(t, os.MkdirAll(filepath.Join(dir, version), 0o700))
	for name, content := range files {
		assert.NoError(t, os.WriteFile(filepath.Join(dir, version, name), []byte(content), 0o440))
	}
	assert.NoError(t, os.Symlink(version, data+"_tmp"))
	assert.NoError(t, os.Rename(data+"_tmp", data))
	for name := range files {
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)); !errors.Is(err, os.ErrExist) {
			assert.NoError(t, err)
		}
	}
	if previous != "" {
		assert.NoError(t, os.RemoveAll(filepath.Join(dir, previous)))
	}
}
