package api

import (
	"net/http"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
)

// Handler serves a node's admin port: the API on its own paths, and the console's pages on all others.
func Handler(n *node.Node, pages http.Handler) http.Handler {
	mux, routes := http.NewServeMux(), newAPI(n)
	for _, path := range Paths {
		mux.Handle(path, routes)
	}
	mux.Handle("/", pages)
	return mux
}
