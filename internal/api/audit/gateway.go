package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	"github.com/agent-monitor-proxy/amp/internal/recorder"
	"github.com/agent-monitor-proxy/amp/server"
)

const (
	clientHeader = "X-Amp-Client"
	// sharedClient is all callers that give no name, so that a lone script needs none.
	sharedClient = "gateway"
)

func (a api) gatewayRoutes() []server.Route {
	gateway := sync.OnceValue(recorder.NewGateway) // A daemon that is never asked makes no schemas.
	return []server.Route{
		a.gatewayRoute("begin", func() recorder.Tool { return gateway().Begin }),
		a.gatewayRoute("act", func() recorder.Tool { return gateway().Act }),
		a.gatewayRoute("end", func() recorder.Tool { return gateway().End }),
	}
}

func (a api) gatewayRoute(name string, tool func() recorder.Tool) server.Route {
	respond := func(r *http.Request) (any, error) {
		var arguments json.RawMessage
		if err := decode(r, &arguments); err != nil {
			return nil, err
		}
		result, err := a.Recorder.Use(r.Context(), tool(), recorder.Client{
			Writer: writerOf(r), Name: cmp.Or(r.Header.Get(clientHeader), sharedClient), Auto: recorder.DecodeAuto(r.Header.Get(recorder.AutoHeader)),
		}, arguments)
		if _, refused := errors.AsType[recorder.Refusal](err); refused {
			return nil, badRequest("%w", err)
		}
		return result, err
	}
	return server.Route{
		Method: http.MethodPost, Path: "/api/gateway/" + name, Access: server.AccessReport, Tenants: true,
		MaxBody: recorder.MaxArgumentBytes, Handler: answer(respond),
	}
}
