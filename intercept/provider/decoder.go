package provider

import (
	"net/http"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Decoder reads one response.
type Decoder struct{}

func NewDecoder(p Protocol, status int, h http.Header) *Decoder { return &Decoder{} }
func (d *Decoder) Write(plain []byte) (int, error)              { return len(plain), nil }
func (d *Decoder) Event(data []byte)                            {}
func (d *Decoder) HasOutput() bool                              { return false }
func (d *Decoder) Done() bool                                   { return false }
func (d *Decoder) Response() Response                           { return Response{} }
func QuotaOf(h http.Header) *event.Quota                        { return nil }
