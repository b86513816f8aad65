// Package budget counts what agents spend against limits, and says when to
// warn and when a limit is reached.
package budget

import (
	"maps"
	"math"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	defaultWarnAt = 0.8
	// keptDays leaves room for a call that is reported just after midnight,
	// and for one from a host whose clock is wrong.
	keptDays = 3
	// maxSessions bounds the ledger when [Ledger.Forget] is not called. A
	// session that is pushed out may be told the same thing again.
	maxSessions = 4096
	// maxProjects is for one day. Further projects count only for the day.
	maxProjects = 4096
	// maxUnpriced is how many models one session is told of.
	maxUnpriced = 32
)

// Limits are the budgets. Zero is no limit. Those of a project are for one day.
type Limits struct {
	SessionUSD, ProjectUSD, DailyUSD          float64
	SessionTokens, ProjectTokens, DailyTokens int64
	// WarnAt is the share of a limit at which to warn, or zero for 0.8.
	WarnAt float64
}

// Spend is one model call, or a correction to one.
type Spend struct {
	Session        event.Session
	Project, Model string
	// Added is unpriced unless CostKnown. SessionTotal includes it.
	Added, SessionTotal event.Usage
	At                  time.Time
	// Halts is true if a limit that is reached now would halt the session.
	Halts bool
	// Unverified spending counts for no limit, now or in a later SessionTotal.
	Unverified bool
}

// A Ledger is not safe for concurrent use.
type Ledger struct {
	perSession, perProject, perDay amount
	warnAt                         float64
	zone                           *time.Location

	// clock counts uses, to find the day or session that was used longest ago.
	clock    uint64
	days     map[string]*day
	sessions map[event.Session]*session
}

// amount is in billionths of a dollar, so that ten calls of 10 cents reach a
// limit of one dollar, and in tokens.
type amount struct{ nanos, tokens float64 }

const nanosPerUSD = 1e9

func amountFrom(usd float64, tokens int64) amount {
	return amount{math.Round(usd * nanosPerUSD), float64(tokens)}
}

func amountOf(u event.Usage) amount {
	if u.CostUSD == nil {
		return amountFrom(0, u.TotalTokens)
	}
	return amountFrom(*u.CostUSD, u.TotalTokens)
}

func (a amount) plus(b amount) amount { return amount{a.nanos + b.nanos, a.tokens + b.tokens} }
func (a amount) less(b amount) amount { return amount{a.nanos - b.nanos, a.tokens - b.tokens} }

// An account is the spending of one scope in one period.
type account struct {
	earlier, live amount
	// warned is by unit.
	warned [2]bool
}

type recency struct{ usedAt uint64 }

func (r recency) lastUsed() uint64 { return r.usedAt }

type day struct {
	recency
	all      account
	projects map[string]*account
}

type session struct {
	recency
	own        account
	unverified amount
	// exceeded has the accounts whose limit the session has been told of, and
	// whether it was halted for it.
	exceeded map[period]bool
	unpriced map[string]bool
}

// A period names an account. That of a session has no date.
type period struct{ scope, date, project string }

// New returns an empty ledger whose days begin at midnight in zone, which is
// the local one if nil.
func New(l Limits, zone *time.Location) *Ledger {
	if zone == nil {
		zone = time.Local
	}
	if l.WarnAt <= 0 {
		l.WarnAt = defaultWarnAt
	}
	return &Ledger{
		perSession: amountFrom(l.SessionUSD, l.SessionTokens),
		perProject: amountFrom(l.ProjectUSD, l.ProjectTokens),
		perDay:     amountFrom(l.DailyUSD, l.DailyTokens),
		warnAt:     l.WarnAt,
		zone:       zone,
		days:       map[string]*day{},
		sessions:   map[event.Session]*session{},
	}
}

// SetEarlier says what was spent, on the day that holds at, apart from all that
// goes through [Ledger.Add]. It replaces what it said before of that day.
func (l *Ledger) SetEarlier(at time.Time, byProject map[string]event.Usage) {
	d := l.day(l.date(at))
	d.all.earlier = amount{}
	for _, a := range d.projects {
		a.earlier = amount{}
	}
	for name, usage := range byProject {
		d.all.earlier = d.all.earlier.plus(amountOf(usage))
		if a := d.project(name); a != nil {
			a.earlier = amountOf(usage)
		}
	}
}

// Add counts s and returns what to publish for its session. A warning comes
// once for each limit and period. That a limit is reached comes once for each
// scope, period and session, so that every session that spends past it is told.
// One that could not be halted then is told again when it can.
func (l *Ledger) Add(s Spend) []event.Budget {
	date, added := l.date(s.At), amountOf(s.Added)
	d, who := l.day(date), l.session(s.Session)
	if s.Unverified {
		who.unverified = who.unverified.plus(added)
		return nil
	}
	project := d.project(s.Project)

	who.own.live = amountOf(s.SessionTotal).less(who.unverified)
	d.all.live = d.all.live.plus(added)
	checks := []check{{period{scope: scopeSession}, &who.own, l.perSession}}
	if project != nil {
		project.live = project.live.plus(added)
		checks = append(checks, check{period{scopeProject, date, s.Project}, project, l.perProject})
	}
	checks = append(checks, check{period{scope: scopeDay, date: date}, &d.all, l.perDay})

	// A correction downwards is no spending, and so halts nobody.
	if added.nanos <= 0 && added.tokens <= 0 {
		return nil
	}
	maps.DeleteFunc(who.exceeded, func(p period, _ bool) bool { return p.date != "" && l.days[p.date] == nil })
	var news []event.Budget
	for _, c := range checks {
		if !s.Added.CostKnown {
			news = append(news, c.unpriced(who, s.Model)...)
		}
		news = append(news, c.levels(who, l.warnAt, s.Halts)...)
	}
	return news
}

// Forget drops what a session was told. Its spending stays in its project and day.
func (l *Ledger) Forget(s event.Session) { delete(l.sessions, s) }

func (l *Ledger) date(at time.Time) string { return at.In(l.zone).Format(time.DateOnly) }

func (l *Ledger) day(date string) *day {
	d := l.days[date]
	if d == nil {
		makeRoom(l.days, keptDays)
		d = &day{projects: map[string]*account{}}
		l.days[date] = d
	}
	l.clock++
	d.usedAt = l.clock
	return d
}

func (l *Ledger) session(id event.Session) *session {
	s := l.sessions[id]
	if s == nil {
		makeRoom(l.sessions, maxSessions)
		s = &session{exceeded: map[period]bool{}, unpriced: map[string]bool{}}
		l.sessions[id] = s
	}
	l.clock++
	s.usedAt = l.clock
	return s
}

// project returns nil for spending with no project, and past maxProjects.
func (d *day) project(name string) *account {
	if name != "" && d.projects[name] == nil && len(d.projects) < maxProjects {
		d.projects[name] = &account{}
	}
	return d.projects[name]
}

// makeRoom drops the entry that was used longest ago, if m is full.
func makeRoom[K comparable, V interface{ lastUsed() uint64 }](m map[K]V, limit int) {
	if len(m) < limit {
		return
	}
	var oldest K
	usedAt := uint64(math.MaxUint64)
	for key, entry := range m {
		if entry.lastUsed() < usedAt {
			oldest, usedAt = key, entry.lastUsed()
		}
	}
	delete(m, oldest)
}
