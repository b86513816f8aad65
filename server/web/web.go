// Package web serves the dashboard, and the tickets that sign a browser in.
//
// The page is a client of the public API like any other. Its source is in src,
// and `npm run build` bundles that into dist, which is committed.
package web

import (
	"bytes"
	"compress/gzip"
	"embed"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/server"
)

//go:embed dist
var dist embed.FS

// policy lets the page load from amp alone, and turn no text into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// assetTypes stands in for the system's table, which on Windows may call a script plain text.
var assetTypes = map[string]string{
	".js":  "text/javascript; charset=utf-8",
	".css": "text/css; charset=utf-8",
	".svg": "image/svg+xml",
}

// Routes serves the page's files, and exchanges tickets for the owner's token.
func Routes(token string) []server.Route {
	office := &ticketOffice{token: token}
	return []server.Route{
		{Method: http.MethodGet, Path: "/ui/{file}", Access: server.AccessPage, Handler: serveAsset},
		{Method: http.MethodPost, Path: "/api/tickets", Access: server.AccessControl, Handler: office.serveIssue},
		{Method: http.MethodPost, Path: "/api/tickets/redeem", Access: server.AccessPage, Handler: office.serveRedeem, MaxBody: maxRedeemBytes},
	}
}

// Page serves the page itself, for [server.Options.Page].
func Page(w http.ResponseWriter, r *http.Request) {
	page, _ := dist.ReadFile("dist/index.html") // It is embedded.
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	send(w, r, "text/html; charset=utf-8", page)
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := mux.Vars(r)["file"]
	contentType := assetTypes[path.Ext(name)]
	content, err := dist.ReadFile("dist/" + name)
	if err != nil || contentType == "" {
		httpio.Refuse(w, http.StatusNotFound, "Not found")
		return
	}
	// A file's name has the hash of its content.
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	send(w, r, contentType, content)
}

func send(w http.ResponseWriter, r *http.Request, contentType string, content []byte) {
	header := w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Security-Policy", policy)
	header.Add("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		content = compress(content)
	}
	header.Set("Content-Length", strconv.Itoa(len(content)))
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Minute))
	_, _ = w.Write(content) // An error means that the client has gone.
}

// compress keeps no copy, since a browser asks for each file once.
func compress(content []byte) []byte {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(content) // A buffer takes every write.
	_ = packer.Close()
	return packed.Bytes()
}
