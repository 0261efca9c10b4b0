package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/jackc/pgx/v5"
)

// postgres is a scratch server from Debian's package, on a Unix socket, with fsync on.
type postgres struct {
	programs, dir string
	databases     int
}

func startPostgres() (*postgres, error) {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // the pattern is well formed
	if len(installed) == 0 {
		return nil, errors.New("the baseline needs PostgreSQL: apt-get install postgresql")
	}
	dir, err := os.MkdirTemp("", "paystate-bench-postgres-")
	if err != nil {
		return nil, err
	}
	p := &postgres{programs: installed[len(installed)-1], dir: dir}
	if os.Geteuid() == 0 {
		err = exec.Command("chown", "postgres", dir).Run()
	}
	if err == nil {
		err = p.run("initdb", "-A", "trust", "-U", "postgres")
	}
	if err == nil {
		err = p.run("pg_ctl", "-w", "-l", "log", "-o", "-k "+dir+" -c listen_addresses='' -c shared_buffers=1GB -c max_wal_size=4GB", "start")
	}
	return p, err
}

func (p *postgres) run(program string, args ...string) error {
	words := append([]string{filepath.Join(p.programs, program), "-D", "db"}, args...)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		words = append([]string{"runuser", "-u", "postgres", "--"}, words...)
	}
	command := exec.Command(words[0], words[1:]...)
	command.Dir = p.dir
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}

func (p *postgres) stop() {
	if p != nil {
		_ = p.run("pg_ctl", "-w", "-m", "immediate", "stop") // it may never have started
		os.RemoveAll(p.dir)
	}
}

// newDatabase gives the connection string of an empty one.
func (p *postgres) newDatabase(ctx context.Context) (string, error) {
	p.databases++
	return fmt.Sprintf("host=%s user=postgres dbname=round%d", p.dir, p.databases), p.exec(ctx, fmt.Sprint("CREATE DATABASE round", p.databases))
}

// dropDatabase keeps the last one's vacuum and checkpoint out of the next measurement.
func (p *postgres) dropDatabase(ctx context.Context) error {
	return p.exec(ctx, fmt.Sprintf("DROP DATABASE round%d WITH (FORCE)", p.databases))
}

func (p *postgres) exec(ctx context.Context, statement string) error {
	conn, err := pgx.Connect(ctx, "host="+p.dir+" user=postgres")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

func checkBaselineBooks(ctx context.Context, dsn string, charges int) error {
	conn, err := pgx.Connect(ctx, dsn)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var entries int
	if err := conn.QueryRow(ctx, "SELECT count(*) FROM ledger").Scan(&entries); err != nil || entries == 2*charges {
		return err
	}
	return fmt.Errorf("the baseline booked %d entries for %d charges", entries, charges)
}
