package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"
)

// ReasonRevoked is what a feed's client is told when its key is revoked.
const ReasonRevoked = "the key has been revoked"

var errRevoked = errors.New(ReasonRevoked)

// protect puts route's access level, the rate limits and its body limit before its handler.
func (s *Server) protect(route Route) http.HandlerFunc {
	maxBody := cmp.Or(route.MaxBody, maxBodyBytes)
	if route.Refuse == nil {
		route.Refuse = refuseRequest
	}
	return func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.authorize(route, r)
		if err == nil && r.ContentLength > maxBody {
			err = &http.MaxBytesError{Limit: maxBody}
		}
		if err != nil {
			s.turnAway(w, route, err)
			return
		}
		ctx := context.WithValue(r.Context(), callerKey{}, caller)
		if route.Feed && caller.Tenant != "" {
			var stop func()
			ctx, stop = s.untilRevoked(ctx, keyOf(route, r))
			defer stop()
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		route.Handler(w, r.WithContext(ctx))
	}
}

func (s *Server) turnAway(w http.ResponseWriter, route Route, err error) {
	var (
		tooFast  tooFastError
		denied   forbiddenError
		tooLarge *http.MaxBytesError
	)
	switch {
	case errors.Is(err, ErrNoKey), errors.Is(err, ErrWrongKey):
		w.Header().Set("WWW-Authenticate", `Bearer realm="amp"`)
		route.Refuse(w, http.StatusUnauthorized, err)
	case errors.As(err, &denied):
		route.Refuse(w, http.StatusForbidden, err)
	case errors.As(err, &tooFast):
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(tooFast.wait.Seconds()))))
		route.Refuse(w, http.StatusTooManyRequests, err)
	case errors.As(err, &tooLarge):
		route.Refuse(w, http.StatusRequestEntityTooLarge, err)
	default:
		s.log.Warn("a key could not be checked", zap.Error(err))
		w.Header().Set("Retry-After", "1")
		route.Refuse(w, http.StatusServiceUnavailable, errors.New("keys cannot be checked now: `amp doctor` says why"))
	}
}

// untilRevoked returns a context that ends once key opens nothing. It asks the
// store, so it also sees a revocation that another replica took. A store that
// does not answer ends no feed.
func (s *Server) untilRevoked(ctx context.Context, key string) (_ context.Context, stop func()) {
	ctx, end := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(recheckKeyEvery):
			}
			if _, err := s.opts.Tenant(ctx, key); errors.Is(err, ErrWrongKey) {
				end(errRevoked)
			}
		}
	})
	return ctx, func() { end(nil); watching.Wait() }
}

func isRevoked(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errRevoked) }

func refuseRequest(w http.ResponseWriter, status int, cause error) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](cause); ok {
		writeTooLarge(w, tooLarge.Limit)
	} else if status == http.StatusUnauthorized {
		writeError(w, status, "Missing or wrong token: send what `amp token` prints, or a project's key, as a bearer token")
	} else {
		writeError(w, status, cause.Error())
	}
}

func writeTooLarge(w http.ResponseWriter, limit int64) {
	writeError(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("Request body is over the limit of %d bytes", limit))
}
