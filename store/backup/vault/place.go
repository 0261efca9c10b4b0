package vault

import (
	"context"
	"io"
)

// Location says where backups are kept: in Dir, or else in S3.
type Location struct {
	Dir string
	S3  S3
}

// S3 is a bucket of S3-compatible storage.
type S3 struct {
	Endpoint, Region             string
	Bucket, Prefix               string
	AccessKeyID, SecretAccessKey string
	// CAFile holds the server's certificate authority, if that is not one of the system's.
	CAFile string
}

// place is a directory or a bucket. Names use slashes, and a file shows under its name only once it is whole.
type place interface {
	put(ctx context.Context, name string, content *io.SectionReader) error
	get(ctx context.Context, name string) (io.ReadCloser, error)
	// list gives the files and folders whose names have the prefix and sort after the name after. It does not enter
	// folders, and their names end in a slash.
	list(ctx context.Context, prefix, after string, each func(name string, size int64) error) error
	// remove deletes for good the files with the prefix that match.
	remove(ctx context.Context, prefix string, matches func(name string) bool) error
	// address is a name as people would type it.
	address(name string) string
}
