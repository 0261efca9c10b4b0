// Package pgtest runs a scratch PostgreSQL from Debian's package, on a Unix socket, for tests and the benchmark.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
)

// errNotInstalled means that this machine has no PostgreSQL.
var errNotInstalled = errors.New("PostgreSQL is not installed: apt-get install postgresql")

// Server is one cluster in a directory of its own.
type Server struct {
	programs, dir, options string
	databases              atomic.Int64
}

// New makes a cluster and starts it, with options such as "-c fsync=off". Remove it even after an error.
func New(options string) (*Server, error) {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well formed
	if len(installed) == 0 {
		return nil, errNotInstalled
	}
	dir, err := os.MkdirTemp("", "paystate-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{programs: filepath.Dir(installed[len(installed)-1]), dir: dir, options: options}
	if os.Geteuid() == 0 {
		err = exec.Command("chown", "postgres", dir).Run()
	}
	if err == nil {
		err = s.run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C", "--no-sync")
	}
	if err == nil {
		err = s.Start()
	}
	return s, err
}

// ForTest gives a server that ends with the test. Outside CI, a machine without PostgreSQL skips the test.
func ForTest(t testing.TB) *Server {
	t.Helper()
	s, err := New("-c fsync=off")
	t.Cleanup(s.Remove)
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *Server) run(program string, args ...string) error {
	words := append([]string{filepath.Join(s.programs, program), "-D", "db"}, args...)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		words = append([]string{"runuser", "-u", "postgres", "--"}, words...)
	}
	command := exec.Command(words[0], words[1:]...)
	command.Dir = s.dir
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}

// Start starts the server again after a Crash.
func (s *Server) Start() error {
	return s.run("pg_ctl", "-w", "-l", "log", "-o", "-k "+s.dir+" -c listen_addresses='' "+s.options, "start")
}

// Crash ends the server with no checkpoint.
func (s *Server) Crash() error { return s.run("pg_ctl", "-w", "-m", "immediate", "stop") }

// Remove ends the server, if there is one, and deletes its files.
func (s *Server) Remove() {
	if s != nil {
		_ = s.Crash() // it may not be running
		os.RemoveAll(s.dir)
	}
}

// Address is the connection string of a database.
func (s *Server) Address(database string) string {
	return fmt.Sprintf("host=%s user=postgres dbname=%s", s.dir, database)
}

// NewDatabase makes an empty one, and gives its name.
func (s *Server) NewDatabase(ctx context.Context) (string, error) {
	name := fmt.Sprint("scratch", s.databases.Add(1))
	return name, s.Exec(ctx, "postgres", "CREATE DATABASE "+name)
}

// Exec runs statements in a database.
func (s *Server) Exec(ctx context.Context, database, statements string) error {
	conn, err := pgx.Connect(ctx, s.Address(database))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statements)
	return err
}

// Lines runs a query that gives one column of text.
func (s *Server) Lines(ctx context.Context, database, query string) ([]string, error) {
	conn, err := pgx.Connect(ctx, s.Address(database))
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	rows, err := conn.Query(ctx, query)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
