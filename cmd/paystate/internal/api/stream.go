package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// streamWriteTimeout is for each write. A stream as a whole may take as long as it needs.
const streamWriteTimeout = 30 * time.Second

// streamWriter sends each write at once. Until the first, a failure can still be answered with a problem document.
type streamWriter struct {
	http.ResponseWriter
	begun bool
}

func (s *streamWriter) Write(data []byte) (int, error) {
	s.begun = true
	control := http.NewResponseController(s.ResponseWriter)
	if err := control.SetWriteDeadline(time.Now().Add(streamWriteTimeout)); err != nil {
		return 0, err
	}
	n, err := s.ResponseWriter.Write(data)
	if err == nil {
		err = control.Flush()
	}
	if err == nil {
		err = control.SetWriteDeadline(time.Time{})
	}
	return n, err
}

// stream serves an operation whose answer is written as it is made, by default in the first of the media types.
func stream[In any](a *api, op huma.Operation, mediaTypes []string, handle func(context.Context, *In, *streamWriter) error) {
	content := map[string]*huma.MediaType{}
	for _, name := range mediaTypes {
		content[name] = &huma.MediaType{}
	}
	op.MaxBodyBytes, op.Responses = cmp.Or(op.MaxBodyBytes, maxRequestBody), map[string]*huma.Response{
		"200": {Description: "A stream. If it fails midway, the connection is cut.", Content: content},
	}
	huma.Register(a.API, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(call huma.Context) {
			_, w := humago.Unwrap(call)
			_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // every write sets its own
			w.Header().Set("Content-Type", mediaTypes[0])
			out := &streamWriter{ResponseWriter: w}
			if err := handle(ctx, in, out); err != nil && !out.begun {
				writeProblem(w, a.problem(op, err))
			} else if err != nil {
				a.node.Log.Warn("an admin stream was cut short", "operation", op.OperationID, "error", err)
				// An answer that ended properly would pass for a whole one.
				panic(http.ErrAbortHandler)
			}
		}}, nil
	})
}
