package sandbox

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// window counts an account's requests, a minute at a time.
type window struct {
	perMinute, used int
	ends            time.Time
}

// admit gives zero, or how long the caller must wait.
func (w *window) admit(now time.Time) time.Duration {
	if !now.Before(w.ends) {
		w.used, w.ends = 0, now.Add(time.Minute)
	}
	w.used++
	if w.perMinute > 0 && w.used > w.perMinute {
		return w.ends.Sub(now)
	}
	return 0
}

func (s *Sandbox) serveRead(w http.ResponseWriter, r *http.Request) {
	status, body := s.answer(w, r, func(a *account, r *http.Request) (int, json.RawMessage) {
		if a.provider.read == nil {
			return notFound()
		}
		return a.provider.read(a, r)
	})
	writeJSON(w, status, body)
}

type reader func(*account, *http.Request) (int, json.RawMessage)

// answer finds the account by its key and keeps its rate limit. It leaves writing to the caller, outside the lock.
func (s *Sandbox) answer(w http.ResponseWriter, r *http.Request, read reader) (int, json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	a := s.accountWithKey(key)
	if a == nil || !isBearer {
		return failure(http.StatusUnauthorized, "invalid_api_key", "the bearer key is that of no source")
	}
	if wait := a.limit.admit(time.Now()); wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(wait/time.Second)+1))
		return failure(http.StatusTooManyRequests, "rate_limited", "too many requests this minute")
	}
	return read(a, r)
}

type apiError struct {
	Error struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

func failure(status int, code, message string) (int, json.RawMessage) {
	var e apiError
	e.Error.Code, e.Error.Message = code, message
	return status, encode(e)
}

func notFound() (int, json.RawMessage) {
	return failure(http.StatusNotFound, "resource_missing", "there is no such object")
}

func badRequest(err error) (int, json.RawMessage) {
	return failure(http.StatusBadRequest, "invalid_request", err.Error())
}

func writeJSON(w http.ResponseWriter, status int, body json.RawMessage) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body)
	_, _ = w.Write([]byte("\n"))
}
