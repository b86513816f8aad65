package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"unicode"

	"github.com/agent-monitor-proxy/amp/internal/httpio"
)

// A poster sends notices to one webhook.
type poster struct {
	Webhook
	client *http.Client
}

func newPoster(hook Webhook) poster {
	return poster{hook, &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		// A redirect would lose the body, and pass on the URL as its Referer.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (p poster) send(ctx context.Context, n notice) error {
	header, body, err := encode(p.Format, n)
	if err != nil {
		return fmt.Errorf("encode the notification: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header = header
	response, err := p.client.Do(request)
	if err != nil {
		return passingError{error: withoutURL(err)}
	}
	_ = response.Body.Close()

	// The server's own words are left out, as they often repeat the path.
	status := response.StatusCode
	err = fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	switch {
	case status/100 == 2:
		return nil
	case status/100 == 5, status == http.StatusTooManyRequests:
		return passingError{err, httpio.RetryAfter(response.Header)}
	default:
		return err
	}
}

// withoutURL keeps only the causes that are known to name no more than a host.
func withoutURL(err error) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return errors.New("no answer in time")
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return cause
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cause
	}
	return errors.New("the connection ended without a valid answer")
}

func encode(format string, n notice) (http.Header, []byte, error) {
	header := http.Header{"User-Agent": {"amp"}, "Content-Type": {"application/json"}}
	var payload any = n
	switch format {
	case formatNtfy:
		header.Set("Content-Type", "text/plain; charset=utf-8")
		header.Set("X-Title", headerText(n.Title))
		if n.Blocked {
			header.Set("X-Priority", "high")
		}
		return header, []byte(n.Message), nil
	case formatSlack:
		payload = map[string]any{
			"text":   escapeMarkup(n.Title + "\n" + n.Message),
			"mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
		}
	}
	body, err := json.Marshal(payload)
	return header, body, err
}

// headerText encodes by RFC 2047. Unlike mime.WordEncoder it also does so for
// ASCII that looks encoded, which ntfy would decode.
func headerText(text string) string {
	if !strings.Contains(text, "=?") && !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return text
	}
	return "=?UTF-8?B?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
}

// escapeMarkup escapes just what Slack and freedesktop notifications unescape.
func escapeMarkup(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}
