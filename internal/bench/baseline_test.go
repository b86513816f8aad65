//go:build bench && linux

package bench

import (
	"crypto/tls"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"time"

	"github.com/elazarl/goproxy"
)

const (
	// baselineVariable makes this binary a bare proxy before the provider at that URL.
	baselineVariable = "BENCH_BASELINE"
	baselineAddr     = "127.0.0.1:9540"
)

// serveBaseline is goproxy before a provider with TLS, and else a ReverseProxy.
// Neither reads what it passes on.
func serveBaseline(provider string) error {
	upstream, err := url.Parse(provider)
	if err != nil {
		return err
	}
	transport := &http.Transport{MaxIdleConnsPerHost: streamsAtOnce, DisableCompression: true}
	handler := bareReverseProxy(upstream, transport)
	if upstream.Scheme == "https" {
		ca, err := tls.LoadX509KeyPair(os.Getenv("SSL_CERT_FILE"), os.Getenv("SSL_CERT_FILE"))
		if err != nil {
			return err
		}
		handler = bareGoproxy(&ca, transport)
	}
	return (&http.Server{Addr: baselineAddr, Handler: handler, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

func bareReverseProxy(upstream *url.URL, transport *http.Transport) http.Handler {
	proxy := &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(upstream) }}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	})
}

func bareGoproxy(ca *tls.Certificate, transport *http.Transport) http.Handler {
	proxy := goproxy.NewProxyHttpServer()
	proxy.Tr = transport
	intercept := &goproxy.ConnectAction{Action: goproxy.ConnectMitm, TLSConfig: goproxy.TLSConfigFromCA(ca)}
	proxy.OnRequest().HandleConnectFunc(func(host string, _ *goproxy.ProxyCtx) (*goproxy.ConnectAction, string) {
		return intercept, host
	})
	return proxy
}
