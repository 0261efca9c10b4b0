// Image packs a static paystate into a container image, with no container engine.
// The archive is an OCI layout that docker load also reads. The same program always gives the same bytes.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	_ "crypto/sha256" // the digest package needs it linked
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	user    = 65532
	program = "usr/local/bin/paystate"
	dataDir = "var/lib/paystate"
)

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: image PROGRAM VERSION ARCHIVE")
		os.Exit(1)
	}
	if err := write(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func write(programFile, version, archiveFile string) error {
	binary, err := os.ReadFile(programFile)
	if err != nil {
		return err
	}
	architecture, err := staticArchitecture(binary)
	if err != nil {
		return fmt.Errorf("%s: %w", programFile, err)
	}
	return os.WriteFile(archiveFile, image(binary, version, architecture), 0o644) //nolint:gosec // a release is public
}

func staticArchitecture(binary []byte) (string, error) {
	file, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return "", fmt.Errorf("it is no Linux program: %w", err)
	}
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "", errors.New("it needs shared libraries, and the image has none: build it with CGO_ENABLED=0")
	}
	if architectures[file.Machine] == "" {
		return "", fmt.Errorf("it is for %s, and images are made for amd64 and arm64", file.Machine)
	}
	return architectures[file.Machine], nil
}

// entry is a member of a tar file. A name that ends in a slash is a directory's.
type entry struct {
	name    string
	mode    int64
	owner   int
	content []byte
}

func filesystem(binary []byte) []byte {
	var entries []entry
	for _, dir := range []string{"etc/", "etc/paystate/", "usr/", "usr/local/", "usr/local/bin/", "var/", "var/lib/"} {
		entries = append(entries, entry{name: dir, mode: 0o755})
	}
	return pack(append(entries,
		entry{name: "tmp/", mode: 0o1777},
		entry{name: dataDir + "/", mode: 0o700, owner: user},
		entry{name: "etc/passwd", mode: 0o644, content: fmt.Appendf(nil, "paystate:x:%d:%[1]d::/%s:/sbin/nologin\n", user, dataDir)},
		entry{name: "etc/group", mode: 0o644, content: fmt.Appendf(nil, "paystate:x:%d:\n", user)},
		entry{name: program, mode: 0o755, content: binary},
	))
}

func settings(version string) oci.ImageConfig {
	return oci.ImageConfig{
		User: fmt.Sprintf("%d:%[1]d", user), Entrypoint: []string{"/" + program}, Cmd: []string{"serve"}, WorkingDir: "/" + dataDir,
		Env:          []string{"PATH=/usr/local/bin", "PAYSTATE_CONFIG=/etc/paystate/paystate.yaml"},
		ExposedPorts: map[string]struct{}{"8080/tcp": {}, "8081/tcp": {}},
		Volumes:      map[string]struct{}{"/" + dataDir: {}},
		Labels:       map[string]string{oci.AnnotationTitle: "paystate", oci.AnnotationVersion: version},
	}
}

// dockerManifest is what docker load reads in place of the index.
type dockerManifest struct {
	Config           string
	RepoTags, Layers []string
}

func image(binary []byte, version, architecture string) []byte {
	entries := []entry{{name: "blobs/", mode: 0o755}, {name: "blobs/sha256/", mode: 0o755}}
	add := func(mediaType string, content []byte) oci.Descriptor {
		d := oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
		entries = append(entries, entry{name: blobName(d), mode: 0o644, content: content})
		return d
	}
	files, platform, schema := filesystem(binary), oci.Platform{OS: "linux", Architecture: architecture}, specs.Versioned{SchemaVersion: 2}
	layer := add(oci.MediaTypeImageLayerGzip, compress(files))
	config := add(oci.MediaTypeImageConfig, encode(oci.Image{
		Platform: platform, Config: settings(version), RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(files)}},
	}))
	manifest := add(oci.MediaTypeImageManifest, encode(oci.Manifest{
		Versioned: schema, MediaType: oci.MediaTypeImageManifest, Config: config, Layers: []oci.Descriptor{layer},
	}))
	manifest.Platform = &platform
	manifest.Annotations = map[string]string{
		oci.AnnotationRefName: version, "io.containerd.image.name": "docker.io/library/paystate:" + version,
	}
	index := oci.Index{Versioned: schema, MediaType: oci.MediaTypeImageIndex, Manifests: []oci.Descriptor{manifest}}
	docker := []dockerManifest{{Config: blobName(config), RepoTags: []string{"paystate:" + version}, Layers: []string{blobName(layer)}}}
	return pack(append(entries,
		entry{name: oci.ImageLayoutFile, mode: 0o644, content: encode(oci.ImageLayout{Version: oci.ImageLayoutVersion})},
		entry{name: oci.ImageIndexFile, mode: 0o644, content: encode(index)},
		entry{name: "manifest.json", mode: 0o644, content: encode(docker)},
	))
}

func blobName(d oci.Descriptor) string { return "blobs/sha256/" + d.Digest.Encoded() }

// The functions below write fixed shapes to memory, so an error is a fault in this program.

func pack(entries []entry) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, e := range entries {
		must(w.WriteHeader(&tar.Header{
			Name: e.name, Mode: e.mode, Uid: e.owner, Gid: e.owner, Size: int64(len(e.content)), ModTime: time.Unix(0, 0),
		}))
		_, err := w.Write(e.content)
		must(err)
	}
	must(w.Close())
	return packed.Bytes()
}

func compress(content []byte) []byte {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(content)
	must(errors.Join(err, w.Close()))
	return compressed.Bytes()
}

func encode[T any](value T) []byte {
	text, err := json.Marshal(value)
	must(err)
	return text
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
