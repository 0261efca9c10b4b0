package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/internal/limits"
)

// S3Scheme starts the address of an object.
const S3Scheme = "s3://"

type bucket struct {
	client *minio.Client
	name   string
	prefix string // empty, or ending in a slash
}

func openBucket(c *config.S3) (*bucket, error) {
	endpoint, err := url.Parse(c.Endpoint)
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	if secure && c.CAFile != "" {
		transport.TLSClientConfig.RootCAs, err = config.Authorities(c.CAFile)
		if err != nil {
			return nil, err
		}
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(string(c.AccessKeyID), string(c.SecretAccessKey), ""),
		Secure: secure, Region: c.Region, Transport: transport, MaxRetries: limits.S3Attempts,
	})
	return &bucket{client: client, name: c.Bucket, prefix: folder(c.Prefix)}, err
}

func folder(prefix string) string {
	prefix = strings.Trim(prefix, "/")
	if prefix == "" {
		return ""
	}
	return prefix + "/"
}

// objectAt takes s3://BUCKET/KEY, on the configured server and with its keys.
func objectAt(c *config.S3, address string) (b *bucket, key string, err error) {
	name, key, _ := strings.Cut(address[len(S3Scheme):], "/")
	if name == "" || key == "" || strings.HasSuffix(key, "/") {
		return nil, "", fmt.Errorf("%.200q must name a bucket and a file, as in s3://bucket/backup.zip", address)
	}
	if c == nil {
		return nil, "", errors.New("backup.s3 is not set, so there is no endpoint or key for " + S3Scheme)
	}
	other := *c
	other.Bucket, other.Prefix = name, ""
	b, err = openBucket(&other)
	return b, key, err
}

// IsObject reports whether an address is in a bucket.
func IsObject(address string) bool { return strings.HasPrefix(strings.ToLower(address), S3Scheme) }

// ReadObject gives the bytes at an address for which IsObject holds.
func ReadObject(ctx context.Context, c *config.S3, address string) (io.ReadCloser, error) {
	b, key, err := objectAt(c, address)
	if err != nil {
		return nil, err
	}
	return b.client.GetObject(ctx, b.name, key, minio.GetObjectOptions{})
}

// WriteNewObject overwrites nothing at an address for which IsObject holds.
func WriteNewObject(ctx context.Context, c *config.S3, address string, content *io.SectionReader) error {
	b, key, err := objectAt(c, address)
	if err != nil {
		return err
	}
	_, err = b.client.StatObject(ctx, b.name, key, minio.StatObjectOptions{})
	if err == nil {
		return fmt.Errorf("%s exists, and is not overwritten: name a new file", address)
	}
	if minio.ToErrorResponse(err).Code != minio.NoSuchKey {
		return fmt.Errorf("%s: %w", address, err)
	}
	return b.put(ctx, key, content)
}

func (b *bucket) address(name string) string { return S3Scheme + b.name + "/" + b.prefix + name }

// put sends each part's MD5, which the server checks and a bucket with object lock requires.
func (b *bucket) put(ctx context.Context, name string, content *io.SectionReader) error {
	options := minio.PutObjectOptions{ContentType: "application/zip", SendContentMd5: true}
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, content, content.Size(), options)
	return err
}

func (b *bucket) remove(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{})
}

func (b *bucket) list(ctx context.Context, prefix string, each func(name string, size int64) error) error {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix}) {
		if object.Err != nil {
			return object.Err
		}
		if err := each(strings.TrimPrefix(object.Key, b.prefix), object.Size); err != nil {
			return err
		}
	}
	return ctx.Err()
}
