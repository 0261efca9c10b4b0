package rig

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// Server is one nats-server, which syncs every write.
type Server struct {
	Process
	Name, Dir              string
	Listen, Route, Monitor string
}

// NewServer makes a server's directory. It needs Configure before it is launched.
func NewServer(b Binaries, dir string) (*Server, error) {
	s := &Server{Name: filepath.Base(dir), Dir: dir, Listen: FreeAddress(), Route: FreeAddress(), Monitor: FreeAddress()}
	s.Command, s.LogFile = []string{b.NATS, "-c", filepath.Join(dir, "nats.conf")}, filepath.Join(dir, "log")
	return s, os.MkdirAll(dir, 0o700)
}

// StoreDir is where JetStream keeps its files.
func (s *Server) StoreDir() string { return filepath.Join(s.Dir, "store") }

// Configure writes nats.conf. With no routes, the server stands alone. More is added to the file as it is.
func (s *Server) Configure(routes []string, more string) error {
	text := fmt.Sprintf("server_name: %q\nlisten: %q\nhttp: %q\njetstream {store_dir: %q, sync_interval: always}\n",
		s.Name, s.Listen, s.Monitor, s.StoreDir())
	if len(routes) > 0 {
		text += fmt.Sprintf("cluster {name: paystate, listen: %q, routes: [\"nats://%s\"]}\n", s.Route, strings.Join(routes, `", "nats://`))
	}
	return os.WriteFile(s.Command[2], []byte(text+more), 0o600)
}

// AwaitHealthy waits until the server says that its streams have leaders and its replicas are current.
func (s *Server) AwaitHealthy(ctx context.Context) error {
	return Until(ctx, patience, func() error {
		status, answer, err := Request(ctx, http.MethodGet, "http://"+s.Monitor+"/healthz", http.Header{}, nil)
		if err == nil && status != http.StatusOK {
			return fmt.Errorf("%s is not healthy: %s", s.Name, answer)
		}
		return err
	})
}

// Cluster is NATS servers with a replica on each, and nodes that use them all.
type Cluster struct {
	Servers []*Server
	Nodes   []*Node
}

// NewCluster lays a cluster out under dir. Settings is as for NewNode, without nats.
func NewCluster(b Binaries, dir string, servers, nodes int, settings string) (*Cluster, error) {
	c := &Cluster{}
	var routes []string
	for i := range servers {
		s, err := NewServer(b, filepath.Join(dir, fmt.Sprint("nats", i+1)))
		if err != nil {
			return nil, err
		}
		c.Servers = append(c.Servers, s)
		if servers > 1 {
			routes = append(routes, s.Route)
		}
	}
	for _, s := range c.Servers {
		if err := s.Configure(routes, ""); err != nil {
			return nil, err
		}
	}
	for i := range nodes {
		n, err := NewNode(b, filepath.Join(dir, fmt.Sprint("node", i+1)), c.NATSSettings()+settings)
		if err != nil {
			return nil, err
		}
		c.Nodes = append(c.Nodes, n)
	}
	return c, nil
}

// URL names every server.
func (c *Cluster) URL() string {
	var urls []string
	for _, s := range c.Servers {
		urls = append(urls, "nats://"+s.Listen)
	}
	return strings.Join(urls, ",")
}

// NATSSettings is the nats section of a node's configuration.
func (c *Cluster) NATSSettings() string {
	var monitors []string
	for _, s := range c.Servers {
		monitors = append(monitors, `"http://`+s.Monitor+`"`)
	}
	return fmt.Sprintf("nats:\n  url: %q\n  replicas: %d\n  monitor_urls: [%s]\n", c.URL(), len(c.Servers), strings.Join(monitors, ", "))
}

// Start launches everything, and waits until every node is ready.
func (c *Cluster) Start(ctx context.Context) (err error) {
	for _, s := range c.Servers {
		err = errors.Join(err, s.Launch())
	}
	for _, n := range c.Nodes {
		err = errors.Join(err, n.Launch())
	}
	for i := 0; err == nil && i < len(c.Nodes); i++ {
		err = c.Nodes[i].AwaitReady(ctx)
	}
	return err
}

// Kill ends every process.
func (c *Cluster) Kill() {
	for _, n := range c.Nodes {
		n.Kill()
	}
	for _, s := range c.Servers {
		s.Kill()
	}
}
