package api

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/projection/view"
)

// List is one page.
type List[T any] struct {
	Data       []T     `json:"data"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}

// Paging picks a page. It is exported because huma reads only exported embedded fields.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
}

func (p Paging) window() (view.Window, error) {
	w := view.Window{Limit: p.Limit}
	if p.Cursor == "" {
		return w, nil
	}
	var err error
	if w.After, err = strconv.ParseInt(p.Cursor, 10, 64); err != nil {
		return w, refusal.New(refusal.Invalid, "cursor is not a next_cursor that this API gave")
	}
	return w, nil
}

// TwoWayPaging is Paging for a list that can also be read from its end.
type TwoWayPaging struct {
	Paging
	NewestFirst bool `query:"newest_first" doc:"Give the same value with each cursor."`
}

func (p TwoWayPaging) window() (view.Window, error) {
	w, err := p.Paging.window()
	w.NewestFirst = p.NewestFirst
	return w, err
}

type paged interface{ window() (view.Window, error) }

func listOf[T any](p view.Page[T]) List[T] {
	list := List[T]{Data: p.Items}
	if p.Next != 0 {
		list.NextCursor = new(strconv.FormatInt(p.Next, 10))
	}
	return list
}

// pageOf pages a list that is short enough to be made whole.
func pageOf[T any](all []T, w view.Window) view.Page[T] {
	rest := all[min(max(w.After, 0), int64(len(all))):]
	if len(rest) <= w.Limit {
		return view.Page[T]{Items: rest}
	}
	return view.Page[T]{Items: rest[:w.Limit], Next: max(w.After, 0) + int64(w.Limit)}
}

// read serves an operation from the view.
func read[In, Out any](a *api, op huma.Operation, handle func(context.Context, *view.View, *In) (Out, error)) {
	route(a, op, func(ctx context.Context, in *In) (out Out, err error) {
		v, err := a.node.Query.View(ctx)
		if err != nil {
			return out, err
		}
		return handle(ctx, v, in)
	})
}

// list serves a paged operation from the view.
func list[In paged, T any](a *api, op huma.Operation, handle func(context.Context, *view.View, *In, view.Window) (view.Page[T], error)) {
	read(a, op, func(ctx context.Context, v *view.View, in *In) (List[T], error) {
		w, err := (*in).window()
		if err != nil {
			return List[T]{}, err
		}
		p, err := handle(ctx, v, in, w)
		return listOf(p), err
	})
}

// checkQuery refuses the filters that huma would drop in silence, which would list more or less than was asked for.
func checkQuery(raw string) error {
	parameters, err := url.ParseQuery(strings.ReplaceAll(raw, ";", "%3B"))
	if err != nil {
		return fmt.Errorf("the query is not percent-encoded (%% itself is %%25): %w", err)
	}
	for name, values := range parameters {
		if len(values) > 1 {
			return fmt.Errorf("the parameter %.40q takes one value, and has %d", name, len(values))
		}
	}
	return nil
}

// checkChoice refuses a filter that nothing could ever match, since an empty list would look like an answer.
func checkChoice[T ~string](name string, value T, possible []T) error {
	if value == "" || slices.Contains(possible, value) {
		return nil
	}
	return refusal.New(refusal.Invalid, "%s is %.40q, and must be one of %s", name, string(value), fmt.Sprint(possible))
}
