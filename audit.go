package amp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/api/audit"
	"github.com/agent-monitor-proxy/amp/internal/ingest"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/server"
)

func (m *Monitor) newLogbook() *logbook.Book {
	return logbook.New(logbook.Options{Keeper: m.keeper, Ingest: m.pipeline.Ingest, Instance: m.pipeline.Instance, Dir: m.cfg.Audit.SessionsDir})
}

func (m *Monitor) newIngester() *ingest.Ingester {
	return ingest.New(ingest.Options{
		Book: m.logbook, Adapters: m.adapters, Ingest: m.pipeline.Ingest, StoreTranscript: m.pipeline.StoreTranscript,
		Privacy: m.cfg.Privacy.Store, OpenReads: m.cfg.Server.Auth == "none",
		MinConfidence: m.cfg.Audit.FingerprintMinConfidence, Window: time.Duration(m.cfg.Audit.FingerprintMaxWindowHours * float64(time.Hour)),
	})
}

func (m *Monitor) auditRoutes() []server.Route {
	return audit.Routes(audit.Options{
		Book:     m.logbook,
		Exposed:  m.exposed,
		Recorder: m.recorder,
		Ingester: m.newIngester(),
	})
}

// catchUpOnFolders returns once history has what the folders of span files and of audit logs hold.
func (m *Monitor) catchUpOnFolders(ctx context.Context) error {
	return errors.Join(m.catchUpOnSpanFiles(ctx), m.logbook.CatchUp(ctx))
}

// listenForAudit adds audit.listener, unless the API has that port. It returns what is bound even if it fails.
func (m *Monitor) listenForAudit(api []net.Listener) ([]net.Listener, error) {
	c := m.cfg.Audit.Listener
	hasPort := func(l net.Listener) bool { return l.Addr().(*net.TCPAddr).Port == c.Port }
	if !c.Enabled || c.Port == 0 || slices.ContainsFunc(api, hasPort) {
		return api, nil
	}
	more, err := server.Listen(cmp.Or(c.Host, m.cfg.Server.Host), c.Port)
	return append(api, more...), adviseOnPort(err, "AL_DASHBOARD_PORT or audit.listener.port")
}

func (c AuditConfig) validate() error {
	problems := []error{checkPort("audit.listener.port", c.Listener.Port)}
	if least := c.FingerprintMinConfidence; !(least >= 0 && least <= 1) {
		problems = append(problems, fmt.Errorf("audit.fingerprintMinConfidence is %v: it must be from 0 to 1", least))
	}
	const tenYears = 87_600
	if hours := c.FingerprintMaxWindowHours; !(hours > 0 && hours <= tenYears) {
		problems = append(problems, fmt.Errorf("audit.fingerprintMaxWindowHours is %v: it must be above 0, and at most %d", hours, tenYears))
	}
	return errors.Join(problems...)
}
