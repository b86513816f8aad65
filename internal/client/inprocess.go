package client

import (
	"errors"
	"io"
	"net/http"
)

// inProcess is a transport whose server is a handler in this process. Answers
// stream, as they do over a socket.
type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	reader, writer := io.Pipe()
	answer := &pipedAnswer{Writer: writer, header: http.Header{}, started: make(chan struct{})}
	go func() {
		defer writer.Close()
		t.handler.ServeHTTP(answer, request)
		answer.WriteHeader(http.StatusOK)
	}()
	<-answer.started
	if err := request.Context().Err(); err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return &http.Response{StatusCode: answer.status, Header: http.Header{}, Body: reader, ContentLength: -1}, nil
}

// A pipedAnswer passes on a handler's status and body.
type pipedAnswer struct {
	io.Writer
	header http.Header
	// status is set before started is closed.
	status  int
	started chan struct{}
}

func (a *pipedAnswer) Header() http.Header { return a.header }

func (a *pipedAnswer) WriteHeader(status int) {
	if a.status == 0 {
		a.status = status
		close(a.started)
	}
}

func (a *pipedAnswer) Write(data []byte) (int, error) {
	a.WriteHeader(http.StatusOK)
	return a.Writer.Write(data)
}
