// Package price tells what a model call costs at API prices.
package price

import (
	"context"
	"errors"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

type Options struct{ OverrideFile, UpdateFile string }
type Book struct{}

func Load(Options) (*Book, error)                                    { return &Book{}, nil }
func (b *Book) Cost(call event.ModelCall, at time.Time) (Cost, bool) { return 0, false }
func (b *Book) Version() string                                      { return "empty" }
func (b *Book) Reload() (changed bool, err error)                    { return false, nil }
func (b *Book) UpdatedAt() time.Time                                 { return time.Time{} }
func (b *Book) List() []Entry                                        { return nil }
func (b *Book) Find(model string, at time.Time) (Entry, bool)        { return Entry{}, false }
func (b *Book) Update(ctx context.Context, client *http.Client, url string, now time.Time) (Report, error) {
	return Report{}, errors.ErrUnsupported
}

type RefreshOptions struct {
	Book    *Book
	URL     string
	Client  *http.Client
	Log     *zap.Logger
	Changed func()
}
type Refresher struct{}

func NewRefresher(RefreshOptions) *Refresher       { return &Refresher{} }
func (r *Refresher) NoteUnpriced(model string)     {}
func (r *Refresher) Run(ctx context.Context) error { <-ctx.Done(); return nil }
func (r *Refresher) Diagnose() (problem string)    { return "" }
