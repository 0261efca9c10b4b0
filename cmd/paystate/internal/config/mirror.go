package config

import (
	"regexp"

	"github.com/jackc/pgx/v5"
)

// Mirror is where the books are copied to, for SQL.
type Mirror struct {
	// Postgres is a connection URL, or keywords and values.
	Postgres Secret `yaml:"postgres"`
	Schema   Word   `yaml:"schema"`
}

func (m *Mirror) setDefaults() { m.Schema = "paystate" }

// A schemaName needs no quotes in the merchant's queries.
var schemaName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

func (m *Mirror) check(p *problems) {
	if m == nil {
		return
	}
	// The driver's error may quote a password.
	_, err := pgx.ParseConfig(string(m.Postgres))
	p.require(m.Postgres != "" && err == nil, "mirror.postgres",
		"must be like postgres://USER:PASSWORD@HOST:5432/DATABASE?sslmode=require, and the files that it names must exist")
	p.require(schemaName.MatchString(string(m.Schema)), "mirror.schema",
		"is %.80q, and must be up to 63 letters, digits or _, with no digit first", m.Schema)
}
