// Command cluster runs three nats-server processes and three nodes on loopback, until Ctrl-C.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"text/tabwriter"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/scripts/internal/rig"
)

func main() {
	keep := flag.Bool("keep", false, "keep the configuration, logs and stores afterwards")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *keep, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, keep bool, out io.Writer) error {
	dir, err := os.MkdirTemp("", "paystate-cluster")
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "Building and starting in", dir)
	if err = serve(ctx, dir, out); err != nil || keep {
		fmt.Fprintln(out, "Logs and stores are kept in", dir)
		return err
	}
	return os.RemoveAll(dir)
}

func serve(ctx context.Context, dir string, out io.Writer) (err error) {
	binaries, err := rig.Build(dir)
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	c, err := rig.NewCluster(binaries, dir, 3, 3, rig.Sources)
	if err != nil {
		return err
	}
	payment := filepath.Join(dir, "payment.json")
	if err := os.WriteFile(payment, rig.KrokoCharge("ch_1", 1, "paid", 4990, 0), 0o600); err != nil {
		return err
	}
	var nodes, servers []*rig.Process
	for i := range c.Nodes {
		c.Nodes[i].Shielded, c.Servers[i].Shielded = true, true
		nodes, servers = append(nodes, &c.Nodes[i].Process), append(servers, &c.Servers[i].Process)
	}
	// The nodes go first, since they need NATS to answer the deliveries under way.
	defer func() { err = errors.Join(err, stopAll(nodes), stopAll(servers)) }()
	if err := c.Start(ctx); ctx.Err() != nil {
		c.Kill() // a process that is still starting does not handle SIGTERM
		return nil
	} else if err != nil {
		return err
	}
	describe(out, c, binaries.Paystate, payment)
	<-ctx.Done()
	fmt.Fprintln(out, "Stopping.")
	return nil
}

// stopAll passes over a process that the user has killed, and wakes one that the user has paused.
func stopAll(processes []*rig.Process) error {
	var group errgroup.Group
	for _, p := range processes {
		if p.Running() {
			p.Signal(syscall.SIGCONT)
			group.Go(p.Stop)
		}
	}
	return group.Wait()
}

func describe(out io.Writer, c *rig.Cluster, paystate, payment string) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\nNODE\tPID\tWEBHOOKS\tCONSOLE AND API")
	for _, n := range c.Nodes {
		fmt.Fprintf(w, "%s\t%d\thttp://%s\thttp://%s\n", n.Name, n.PID(), n.Listen, n.Admin)
	}
	fmt.Fprintln(w, "\nSERVER\tPID\tCLIENTS\tMONITORING")
	for _, s := range c.Servers {
		fmt.Fprintf(w, "%s\t%d\tnats://%s\thttp://%s\n", s.Name, s.PID(), s.Listen, s.Monitor)
	}
	w.Flush()
	fmt.Fprintf(out, `
Send a payment to one node, and a moment later read it from another:

  %[1]s send --config %[2]s --source krokopay %[3]s
  curl http://%[4]s/v1/charges/krokopay/ch_1

Kill any process to see the others carry on. Ctrl-C stops them all.
`, paystate, c.Nodes[0].ConfigFile(), payment, c.Nodes[1].Admin)
}
