//go:build bench && linux

package bench

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	requestBytes = 200_000
	textDeltas   = 20
	// The usage of every response.
	inputTokens, outputTokens = 50_000, 200
)

// A provider answers Anthropic's Messages API. It reads the whole request,
// sends the first event at once, and pauses before each of the others.
type provider struct {
	url string
	// pemFile has its certificate, which is also a CA, and the key.
	pemFile string
	request []byte
}

func startProvider(b *testing.B, secure bool, pause time.Duration) *provider {
	p := &provider{pemFile: writeCertificate(b), request: conversation(b)}
	want := crc32.ChecksumIEEE(p.request)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sum := crc32.NewIEEE()
		if _, err := io.Copy(sum, r.Body); err != nil || sum.Sum32() != want {
			http.Error(w, "the request was cut or altered", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, text := range response(r.Header.Get("X-Response-Id")) {
			_, _ = io.WriteString(w, text) // the client checks what arrives
			_ = http.NewResponseController(w).Flush()
			time.Sleep(pause)
		}
	}))
	if secure {
		pair, err := tls.LoadX509KeyPair(p.pemFile, p.pemFile)
		must(b, err)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
		server.StartTLS()
	} else {
		server.Start()
	}
	b.Cleanup(server.Close)
	p.url = server.URL
	return p
}

// conversation is a request of requestBytes: tool calls and results, and then a prompt.
func conversation(b *testing.B) []byte {
	output, err := json.Marshal(toolOutput)
	must(b, err)
	text := []byte(`{"model":"claude-sonnet-4-5","max_tokens":32000,"stream":true,"tools":[{"name":"Bash","input_schema":{}}],"messages":[`)
	for n := 0; len(text) < requestBytes; n++ {
		text = fmt.Appendf(text, `{"role":"assistant","content":[{"type":"tool_use","id":"toolu_%[1]d","name":"Bash","input":{"command":"go test ./..."}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%[1]d","content":%[2]s}]},`, n, output)
	}
	return append(text, `{"role":"assistant","content":"They pass."},{"role":"user","content":"Sum it up."}]}`...)
}

func response(id string) []string {
	var events []string
	add := func(kind, fields string, values ...any) {
		events = append(events, fmt.Sprintf("event: %[1]s\ndata: {\"type\":%[1]q%[2]s}\n\n", kind, fmt.Sprintf(fields, values...)))
	}
	add("message_start", `,"message":{"id":"msg_%s","role":"assistant","model":"claude-sonnet-4-5","usage":{"input_tokens":%d,"output_tokens":1}}`, id, inputTokens)
	add("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	for n := range textDeltas {
		add("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"Part %d of reply %s. "}`, n, id)
	}
	add("content_block_stop", `,"index":0`)
	add("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":%d}`, outputTokens)
	add("message_stop", "")
	return events
}

// ask makes call n of a session, checks every byte of the answer, and returns the time to the first.
func (p *provider) ask(via *target, session string, n int) (time.Duration, error) {
	request, err := http.NewRequest(http.MethodPost, via.url+"/v1/messages", bytes.NewReader(p.request))
	if err != nil {
		return 0, err
	}
	id := strconv.Itoa(n)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}, "X-Api-Key": {"sk-ant-made-up"},
		"X-Claude-Code-Session-Id": {session}, "X-Response-Id": {id},
	}
	began := time.Now()
	reply, err := via.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	var got bytes.Buffer
	if _, err := io.CopyN(&got, reply.Body, 1); err != nil {
		return 0, err
	}
	firstByte := time.Since(began)
	if _, err := got.ReadFrom(reply.Body); err != nil {
		return 0, err
	}
	if got.String() != strings.Join(response(id), "") {
		return 0, fmt.Errorf("call %d was answered %s: %q", n, reply.Status, &got)
	}
	return firstByte, nil
}

func writeCertificate(b *testing.B) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(b, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "benchmark"}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(b, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	must(b, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})...)
	path := filepath.Join(b.TempDir(), "provider.pem")
	must(b, os.WriteFile(path, text, 0o600))
	return path
}
