package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// answerPatience is how long a call waits for the write before it, and how long
// calls may go on after the input has ended.
const answerPatience = 30 * time.Second

// streams is a transport of one message a line. The SDK's own ends at the first
// bad line, and drops the calls in flight when the input ends, so that a script
// that pipes in a report would lose it.
//
// The SDK runs calls side by side, so a trace's end could overtake its first span.
// Here a call is held back until the last one that writes has its answer.
type streams struct {
	in       *bufio.Reader
	messages chan jsonrpc.Message
	// ended is why there are no more messages. It is set before they are closed.
	ended  error
	closed chan struct{}
	close  func()

	writes    func(tool string) bool
	lastWrite jsonrpc.ID

	writing sync.Mutex
	out     io.Writer
	// open has the ids of the requests with no answer yet.
	open     sync.Map
	answered chan struct{}
}

func newStreams(in io.Reader, out io.Writer, writes func(tool string) bool) *streams {
	closed := make(chan struct{})
	return &streams{
		in: bufio.NewReader(in), out: out, messages: make(chan jsonrpc.Message), answered: make(chan struct{}, 1),
		closed: closed, close: sync.OnceFunc(func() { close(closed) }), writes: writes,
	}
}

// Connect starts a reader, which lasts until the input ends: nothing portable interrupts a read of stdin.
func (s *streams) Connect(context.Context) (sdk.Connection, error) {
	go func() {
		defer close(s.messages)
		for s.ended == nil {
			var line []byte
			line, s.ended = s.readLine()
			s.take(line)
		}
		deadline := time.Now().Add(answerPatience)
		for id := range s.open.Range {
			s.awaitAnswer(id, deadline)
		}
	}()
	return s, nil
}

// readLine keeps no more of a line than shows that it is too long.
func (s *streams) readLine() (line []byte, err error) {
	for {
		part, err := s.in.ReadSlice('\n')
		if len(line) <= maxMessageBytes {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

func (s *streams) take(line []byte) {
	if len(line) > maxMessageBytes {
		s.refuse(jsonrpc.CodeInvalidRequest, fmt.Sprintf("the line is over the limit of %d bytes", maxMessageBytes))
		return
	}
	if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) == 0 {
		return
	}
	if err := json.Unmarshal(line, new(json.RawMessage)); err != nil {
		s.refuse(jsonrpc.CodeParseError, "the line is not JSON: "+err.Error())
		return
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		s.refuse(jsonrpc.CodeInvalidRequest, "the line is not one JSON-RPC 2.0 message")
		return
	}
	// A subscription is answered only when it ends.
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
		s.admit(request)
	}
	select {
	case s.messages <- message:
	case <-s.closed:
	}
}

func (s *streams) admit(request *jsonrpc.Request) {
	if request.Method == "tools/call" {
		s.awaitAnswer(s.lastWrite, time.Now().Add(answerPatience))
		s.lastWrite = jsonrpc.ID{}
		if s.writes(gjson.GetBytes(request.Params, "name").Str) {
			s.lastWrite = request.ID
		}
	}
	s.open.Store(request.ID, true)
}

func (s *streams) refuse(code int64, reason string) {
	line, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": nil, "error": jsonrpc.Error{Code: code, Message: reason}})
	_ = s.writeLine(line) // The next answer meets the same fault, and ends the session.
}

func (s *streams) writeLine(line []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.out.Write(append(line, '\n'))
	return err
}

func (s *streams) awaitAnswer(id any, deadline time.Time) {
	for _, open := s.open.Load(id); open; _, open = s.open.Load(id) {
		select {
		case <-s.answered:
		case <-s.closed:
			return
		case <-time.After(time.Until(deadline)):
			return
		}
	}
}

func (s *streams) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message, ok := <-s.messages:
		if !ok {
			return nil, s.ended
		}
		return message, nil
	case <-s.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *streams) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err == nil {
		err = s.writeLine(line)
	}
	if response, ok := message.(*jsonrpc.Response); ok {
		s.open.Delete(response.ID)
		select {
		case s.answered <- struct{}{}:
		default:
		}
	}
	return err
}

func (s *streams) Close() error {
	s.close()
	return nil
}

func (*streams) SessionID() string { return "" }
