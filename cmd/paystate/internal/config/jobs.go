package config

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/backup/vault"
)

// Backup says where backups are kept, and how often the nodes take one.
type Backup struct {
	Every time.Duration `yaml:"every"`
	Keep  int           `yaml:"keep"`
	Dir   Path          `yaml:"dir"`
	S3    *S3           `yaml:"s3"`
}

// S3 is a bucket of S3-compatible storage.
type S3 struct {
	Endpoint        string `yaml:"endpoint"`
	Region          string `yaml:"region"`
	Bucket          string `yaml:"bucket"`
	Prefix          string `yaml:"prefix"`
	AccessKeyID     Secret `yaml:"access_key_id"`
	SecretAccessKey Secret `yaml:"secret_access_key"`
	CAFile          Path   `yaml:"ca_file"`
}

// Verify says how often the nodes run verify. Zero is never.
type Verify struct {
	Every time.Duration `yaml:"every"`
}

func (b *Backup) setDefaults() { b.Every, b.Keep = 24*time.Hour, 14 }

// Location is the zero value if there is no backup section.
func (b *Backup) Location() vault.Location {
	switch {
	case b == nil:
		return vault.Location{}
	case b.S3 == nil:
		return vault.Location{Dir: string(b.Dir)}
	}
	return vault.Location{S3: vault.S3{
		Endpoint: b.S3.Endpoint, Region: b.S3.Region, Bucket: b.S3.Bucket, Prefix: b.S3.Prefix,
		AccessKeyID: string(b.S3.AccessKeyID), SecretAccessKey: string(b.S3.SecretAccessKey), CAFile: string(b.S3.CAFile),
	}}
}

func (c *Config) checkJobs(p *problems) {
	p.interval("verify.every", c.Verify.Every)
	if c.Backup != nil {
		c.Backup.check(p)
	}
}

func (p *problems) interval(key string, every time.Duration) {
	p.require(every == 0 || every >= limits.ShortestJobInterval, key, "must be at least %s, or 0 for never", limits.ShortestJobInterval)
}

func (b *Backup) check(p *problems) {
	p.interval("backup.every", b.Every)
	p.require(b.Keep >= 1 && b.Keep <= limits.BackupsKept, "backup.keep", "must be from 1 to %d", limits.BackupsKept)
	p.require((b.Dir == "") != (b.S3 == nil), "backup", "needs either dir or s3")
	if b.S3 != nil {
		b.S3.check(p)
	}
}

func (s *S3) check(p *problems) {
	p.httpURL("backup.s3.endpoint", s.Endpoint)
	if u, err := url.Parse(strings.TrimSuffix(s.Endpoint, "/")); err == nil && u.Host != "" {
		bare := u.User == nil && u.Path == "" && u.RawQuery == ""
		p.require(bare, "backup.s3.endpoint", "must name only the server: the bucket and the keys have keys of their own")
	}
	p.add("backup.s3.bucket", s3utils.CheckValidBucketNameStrict(s.Bucket))
	p.add("backup.s3.prefix", s3utils.CheckValidObjectNamePrefix(s.Prefix))
	p.require(s.AccessKeyID != "", "backup.s3.access_key_id", "is empty")
	p.require(s.SecretAccessKey != "", "backup.s3.secret_access_key", "is empty")
	_, err := authorities(s.CAFile)
	p.add("backup.s3.ca_file", err)
}

// LoadBackup is Load for the keys that say where backups are kept, and LoadAvailable for the rest.
func LoadBackup(path string) (*Config, error) {
	if path == "" {
		return nil, errors.New("there is no configuration file to say where backups are kept: give --config")
	}
	c, err := read(path, nil, func(key string) bool { return strings.HasPrefix(key, "backup.") || key == "nats.namespace" })
	if err != nil {
		return nil, inFile(path, err)
	}
	p := &problems{}
	p.require(c.Backup != nil, "backup", "is not set, so there is no place where backups are kept")
	if c.Backup != nil {
		c.Backup.check(p)
	}
	return c, inFile(path, errors.Join(*p...))
}
