package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	// A short window leaves the later repeats to the fold.
	commonSettings  = "  duplicate_window: 5s\nlog: {level: warn}\n"
	subscriberToken = "the-fault-run-reads-the-journal"
	unlimited       = -1
)

// site is the processes under test. In a cluster, every connection to a server passes through a link.
type site struct {
	*rig.Cluster
	// uplinks[n][s] carries node n to server s, and routes[a][b] server a to server b.
	uplinks, routes [][]*rig.Link
	// deadEnd is the route address that the servers gossip. With their real ones they would go round the links.
	deadEnd *rig.Link
	links   []*rig.Link
	// subscribers is the embedded server's port.
	subscribers string
	outside     *outside
	disks       map[*rig.Process]*rig.Disk
}

func newSite(b rig.Binaries, dir string, embedded bool) (*site, error) {
	s := &site{Cluster: &rig.Cluster{}, outside: newOutside()}
	if embedded {
		n, err := rig.NewNode(b, filepath.Join(dir, "node1"), "")
		s.Nodes, s.subscribers = []*rig.Node{n}, rig.FreeAddress()
		return s, errors.Join(err, s.configureEmbedded(0))
	}
	c, err := rig.NewCluster(b, dir, 3, 3, "")
	if err != nil {
		return s, err
	}
	s.Cluster = c
	if err := s.wire(); err != nil {
		return s, err
	}
	err = s.configureServers(unlimited)
	for i, n := range s.Nodes {
		settings := strings.Replace(c.NATSSettings(), c.URL(), strings.Join(urls(s.uplinks[i]), ","), 1)
		err = errors.Join(err, n.Configure(settings+commonSettings+s.outside.settings(rig.Secret)))
	}
	return s, err
}

func (s *site) wire() (err error) {
	link := func(target string) *rig.Link {
		l, failure := rig.NewLink(target)
		if err = errors.Join(err, failure); failure == nil {
			s.links = append(s.links, l)
		}
		return l
	}
	s.uplinks, s.routes = make([][]*rig.Link, len(s.Nodes)), make([][]*rig.Link, len(s.Servers))
	for _, to := range s.Servers {
		for n := range s.Nodes {
			s.uplinks[n] = append(s.uplinks[n], link(to.Listen))
		}
		for from := range s.Servers {
			s.routes[from] = append(s.routes[from], link(to.Route))
		}
	}
	s.deadEnd = link(s.Servers[0].Route)
	if err == nil {
		s.deadEnd.Sever()
	}
	return err
}

func urls(links []*rig.Link) (all []string) {
	for _, l := range links {
		all = append(all, "nats://"+l.Address)
	}
	return all
}

// configureServers sets the account's limit, which unlike a server's can be lowered by a reload.
func (s *site) configureServers(maxBytes int64) (err error) {
	for i, server := range s.Servers {
		err = errors.Join(err, server.Configure(nil, fmt.Sprintf(`
cluster {name: paystate, listen: %q, advertise: %q, no_advertise: true, routes: ["%s"]}
accounts {paystate {jetstream {max_file: %d}, users: [{user: paystate}]}}
no_auth_user: paystate
`, server.Route, s.deadEnd.Address, strings.Join(urls(s.routes[i]), `", "`), maxBytes)))
	}
	return err
}

func (s *site) configureEmbedded(maxBytes int64) error {
	nats := fmt.Sprintf("nats:\n  listen: %s\n  subscriber_token: %s\n  max_bytes: %d\n", s.subscribers, subscriberToken, maxBytes)
	return s.Nodes[0].Configure(nats + commonSettings + s.outside.settings(rig.Secret))
}

// journalURL goes round the links.
func (s *site) journalURL() string {
	if len(s.Servers) == 0 {
		return "nats://" + subscriberToken + "@" + s.subscribers
	}
	return s.URL()
}

// routesOf are the links between one server and the others, whichever end opened them.
func (s *site) routesOf(server int) (links []*rig.Link) {
	for other := range s.Servers {
		links = append(links, s.routes[server][other], s.routes[other][server])
	}
	return links
}

func (s *site) processes() (all []*rig.Process) {
	for _, server := range s.Servers {
		all = append(all, &server.Process)
	}
	for _, n := range s.Nodes {
		all = append(all, &n.Process)
	}
	return all
}

func (s *site) close() {
	s.Kill()
	s.outside.server.Close()
	for _, d := range s.disks {
		if err := d.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "faults:", err)
		}
	}
	for _, l := range s.links {
		l.Close()
	}
}
