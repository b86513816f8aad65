package capture

import (
	"context"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// A Socket is a WebSocket that carries model calls, one after another. Its
// owner must call Close. Its methods never wait, and keep the messages that
// they are given. Those of a nil Socket do nothing.
type Socket struct {
	recorder *Recorder
	request  Request
	protocol provider.Protocol
	messages *queue

	// current is the worker's own: the call that has not ended, if any.
	current *call
}

// BeginSocket follows a WebSocket, or returns nil if it carries no model
// calls. handshake is the header of the provider's answer to the upgrade.
func (r *Recorder) BeginSocket(req Request, handshake http.Header) *Socket {
	protocol, ok := provider.ProtocolOf(http.MethodPost, req.URL.Path)
	if !ok {
		return nil
	}
	s := &Socket{recorder: r, request: req.detached(), protocol: protocol, messages: newQueue(&r.backlogs)}
	if _, ok := r.admit(s); !ok {
		return nil
	}
	req.Contact.hold()
	go s.work(handshake.Clone())
	return s
}

// IsRequest reports whether a client's message on a socket asks for a response.
func IsRequest(message []byte) bool { return gjson.GetBytes(message, "type").Str == "response.create" }

// FromClient takes a message to the provider, as it leaves.
func (s *Socket) FromClient(message []byte) {
	if s == nil || !IsRequest(message) {
		return
	}
	request := piece{data: message, at: time.Now(), fromClient: true}
	if !s.put(request) {
		// The response still counts, under the socket's headers.
		request.data = []byte(`{"type":"response.create"}`)
		s.messages.put(request)
	}
}

// FromServer takes a message from the provider.
func (s *Socket) FromServer(message []byte) {
	if s != nil {
		s.put(piece{data: message, at: time.Now()})
	}
}

// Close ends the socket, and interrupts its call.
func (s *Socket) Close() {
	if s != nil {
		s.messages.end(context.Canceled)
	}
}

func (s *Socket) abandon() { s.messages.end(errUnseen) }

func (s *Socket) put(message piece) bool {
	ok := s.messages.put(message)
	if !ok {
		s.recorder.dropped.Add(1)
	}
	return ok
}

func (s *Socket) work(handshake http.Header) {
	defer s.recorder.release(s)
	defer s.request.Contact.release()
	s.readHandshake(handshake)
	for {
		message, cause := s.messages.next()
		switch {
		case cause != nil:
			s.endCall(message.at, cause)
			return
		case message.fromClient:
			s.endCall(message.at, context.Canceled)
			s.beginCall(message)
		default:
			s.readEvent(message)
		}
	}
}

func (s *Socket) readHandshake(handshake http.Header) {
	defer s.recorder.survive()
	s.recorder.newCall(s.request, s.protocol, nil, time.Now()).reportQuota(provider.QuotaOf(handshake))
}

func (s *Socket) beginCall(message piece) {
	defer s.recorder.survive()
	c := s.recorder.newCall(s.request, s.protocol, message.data, message.at)
	c.found = s.request.Contact.inspect(message.data)
	c.reportRequest()
	s.current = c
}

func (s *Socket) readEvent(message piece) {
	defer s.recorder.survive()
	c := s.current
	if c == nil { // only limits come between calls
		decoder := provider.NewDecoder(s.protocol, http.StatusOK, http.Header{})
		decoder.Event(message.data)
		s.recorder.newCall(s.request, s.protocol, nil, message.at).reportQuota(decoder.Response().Quota)
		return
	}
	if c.decoder == nil {
		c.answer(http.StatusOK, http.Header{})
	}
	c.decoder.Event(message.data)
	c.noteOutput(message.at)
	if c.decoder.Done() {
		// A refusal comes as an event, with the status that HTTP would have had.
		c.status = max(c.status, int(gjson.GetBytes(message.data, "status").Int()))
		s.endCall(message.at, nil)
	}
}

func (s *Socket) endCall(at time.Time, cause error) {
	defer s.recorder.survive()
	if c := s.current; c != nil {
		s.current = nil
		c.reportResponse(at, cause)
	}
}
