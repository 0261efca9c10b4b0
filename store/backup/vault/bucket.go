package vault

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/paystate/paystate/internal/limits"
)

// s3Scheme starts the address of an object.
const s3Scheme = "s3://"

type bucket struct {
	client *minio.Client
	name   string
	prefix string // empty, or ending in a slash
}

func openBucket(c S3) (*bucket, error) {
	endpoint, err := url.Parse(c.Endpoint)
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.ResponseHeaderTimeout = limits.SegmentRequest / 2
	if secure && c.CAFile != "" {
		certificates, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates)
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(c.AccessKeyID, c.SecretAccessKey, ""),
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
func objectAt(c S3, address string) (b *bucket, key string, err error) {
	name, key, _ := strings.Cut(address[len(s3Scheme):], "/")
	if name == "" || key == "" || strings.HasSuffix(key, "/") {
		return nil, "", fmt.Errorf("%.200q must name a bucket and a file, as in s3://bucket/backup.zip", address)
	}
	if c.Endpoint == "" {
		return nil, "", errors.New("backup.s3 is not set, so there is no endpoint or key for " + s3Scheme)
	}
	c.Bucket, c.Prefix = name, ""
	b, err = openBucket(c)
	return b, key, err
}

// IsObject reports whether an address is in a bucket.
func IsObject(address string) bool { return strings.HasPrefix(strings.ToLower(address), s3Scheme) }

// ReadObject gives the bytes at an address for which IsObject holds.
func ReadObject(ctx context.Context, c S3, address string) (io.ReadCloser, error) {
	b, key, err := objectAt(c, address)
	if err != nil {
		return nil, err
	}
	return b.get(ctx, key)
}

// WriteNewObject overwrites nothing at an address for which IsObject holds.
func WriteNewObject(ctx context.Context, c S3, address string, content *io.SectionReader) error {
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

func (b *bucket) address(name string) string { return s3Scheme + b.name + "/" + b.prefix + name }

// put signs each part's MD5, which the server checks and a bucket with object lock requires. So no second hash is needed.
func (b *bucket) put(ctx context.Context, name string, content *io.SectionReader) error {
	options := minio.PutObjectOptions{SendContentMd5: true, DisableContentSha256: true}
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, content, content.Size(), options)
	return err
}

func (b *bucket) get(ctx context.Context, name string) (io.ReadCloser, error) {
	content, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	return content, err
}

func (b *bucket) list(ctx context.Context, prefix, after string, each func(name string, size int64) error) error {
	options := minio.ListObjectsOptions{Prefix: b.prefix + prefix}
	if after != "" {
		options.StartAfter = b.prefix + after
	}
	for object := range b.client.ListObjectsIter(ctx, b.name, options) {
		if object.Err != nil {
			return object.Err
		}
		if err := each(strings.TrimPrefix(object.Key, b.prefix), object.Size); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// remove deletes every version, since in a versioned bucket a plain delete only hides a file, with the bodies in it.
func (b *bucket) remove(ctx context.Context, prefix string, matches func(name string) bool) error {
	versioning, err := b.client.GetBucketVersioning(ctx, b.name)
	neverVersioned := err == nil && versioning.Status == ""
	doomed, err := b.matching(ctx, prefix, !neverVersioned, matches)
	// A server with no versions, or a key that may not list them. If the bucket has them after all, the deletes show it.
	if code := minio.ToErrorResponse(err).Code; code == minio.NotImplemented || code == minio.AccessDenied {
		doomed, err = b.matching(ctx, prefix, false, matches)
	}
	if err != nil {
		return err
	}
	results, err := b.client.RemoveObjectsWithIter(ctx, b.name, slices.Values(doomed), minio.RemoveObjectsOptions{})
	if err != nil {
		return err
	}
	for result := range results {
		switch {
		case result.Err != nil:
			err = fmt.Errorf("delete %s: %w", result.ObjectName, result.Err)
		case result.DeleteMarker && result.ObjectVersionID == "":
			err = errors.New("the bucket is versioned, so its files were only hidden: allow s3:ListBucketVersions and s3:DeleteObjectVersion")
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (b *bucket) matching(ctx context.Context, prefix string, versions bool, matches func(string) bool) (found []minio.ObjectInfo, _ error) {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix, WithVersions: versions}) {
		if object.Err != nil {
			return nil, object.Err
		}
		if matches(strings.TrimPrefix(object.Key, b.prefix)) {
			found = append(found, minio.ObjectInfo{Key: object.Key, VersionID: object.VersionID})
		}
	}
	return found, ctx.Err()
}
