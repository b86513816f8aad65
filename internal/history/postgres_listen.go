package history

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// changeChannel is notified by a trigger on the state table.
	changeChannel = "amp_changed"
	relistenAfter = 500 * time.Millisecond
	// quietTime is the silence after which the listener asks whether the server is still there.
	quietTime = 30 * time.Second
)

// A listener hears of the commits of every replica. It connects only once somebody follows them.
type listener struct {
	connector *pgConnector
	once      sync.Once
	stop      context.CancelFunc
	running   sync.WaitGroup
}

func (l *listener) start(wake func()) {
	l.once.Do(func() {
		ctx, stop := context.WithCancel(context.Background())
		l.stop = stop
		l.running.Go(func() {
			for ctx.Err() == nil {
				l.listen(ctx, wake)
				select {
				case <-ctx.Done():
				case <-time.After(relistenAfter):
				}
			}
		})
	})
}

// listen returns when its connection is lost. The followers' own queries tell why.
func (l *listener) listen(ctx context.Context, wake func()) {
	pg, err := l.connector.connect(ctx)
	if err != nil {
		return
	}
	defer func() { _ = pg.Close(ctx) }()
	// The first waking is for what was committed while nobody listened.
	for err == nil {
		wake()
		err = within(ctx, quietTime, pg.WaitForNotification)
		if pgconn.Timeout(err) || errors.Is(err, context.DeadlineExceeded) {
			err = within(ctx, patience, pg.Ping)
		}
	}
}

func within(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return work(ctx)
}

func (l *listener) close() {
	l.once.Do(func() {})
	if l.stop != nil {
		l.stop()
	}
	l.running.Wait()
}
