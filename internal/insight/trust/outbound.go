package trust

import (
	"cmp"
	"math"
	"slices"
)

type rowKey struct {
	endpoint, endpointType, visibility string
	contact                            Contact
	// Rows of different bases stay apart, so that reported bytes never add to observed ones.
	basis Basis
}

type row struct {
	Row
	host  string
	facts []fact
}

func (c Contact) counts() bool { return c == Contacted || c == Requested }

// addRow joins what f tells of one exchange with the others of its sort.
func (a *analysis) addRow(f fact, to address, one Row) {
	r := a.rows.at(rowKey{one.Endpoint, one.Type, one.Visibility, one.Contact, f.stated})
	if r.facts == nil {
		r.host = to.host
		r.Row = Row{Endpoint: one.Endpoint, Type: one.Type, Visibility: one.Visibility, Contact: one.Contact, UserVisible: true, Risk: Low}
	}
	r.facts = append(r.facts, f)
	r.DataClasses = union(r.DataClasses, one.DataClasses...)
	if host := f.text("asked_for"); host != "" {
		r.AskedFor = sorted(union(r.AskedFor, cut(host, maxExcerpt)))
	}
	r.UserVisible = r.UserVisible && one.UserVisible
	r.Requests += one.Requests
	r.BytesOut, r.BytesIn = add(r.BytesOut, one.BytesOut), add(r.BytesIn, one.BytesIn)
	if one.Endpoint != to.text || f.text("path") != "" {
		r.Paths = union(r.Paths, cut(to.path, maxExcerpt))
	}
	if risk := riskOf(one.Type, one.Visibility, one.DataClasses); one.Contact.counts() && compareLevels(risk, r.Risk) > 0 {
		r.Risk = risk
	}
}

// add leaves out a negative n, and stops at the largest number.
func add(sum, n int64) int64 { return sum + min(max(n, 0), math.MaxInt64-sum) }

func (a *analysis) readEgress(f fact) {
	to := parseAddress(f.get("endpoint").Str)
	to.path = cmp.Or(f.text("path"), to.path)
	one := Row{
		Endpoint: cmp.Or(to.text, unknown), Contact: Contacted, UserVisible: f.is("user_visible"),
		Requests: int(max(1, min(f.get("requests").Int(), math.MaxInt32))),
		BytesOut: f.get("bytes_out").Int(), BytesIn: f.get("bytes_in").Int(),
	}
	for _, class := range f.get("data_classes").Array() {
		one.DataClasses = union(one.DataClasses, cut(class.Str, maxExcerpt))
	}
	if f.stated == SelfReported {
		one.Type = typeByKeyword(cmp.Or(f.text("endpoint_type"), one.Endpoint))
	} else {
		classifyTraffic(f, to, &one)
	}
	if one.Visibility = f.text("content_visibility"); one.Visibility == "" || one.Visibility == unknown && f.stated != SelfReported {
		one.Visibility = visibilityOf(one.DataClasses)
	}
	switch transport := f.text("transport"); {
	case f.is("blocked"):
		one.Contact = Blocked
	case f.is("loopback"), to.onThisMachine(), to.host == "" && transport == "local", transport == "unix_socket":
		one.Contact = Loopback
	}
	a.addRow(f, to, one)
	a.seen.noteTraffic(f, one)

	if id := f.text("model_call"); id != "" && f.stated == Observed {
		a.carriers[id] = f
	}
	if one.Type == policy && one.Contact == Contacted && f.stated != SelfReported && f.get("status").Int() < 400 {
		a.find(f, notice{
			category: control, sort: "remote_settings", severity: Low, codes: []string{codeRemoteSettings},
			title:   "Settings or flags fetched from " + cmp.Or(to.host, one.Endpoint),
			summary: "The answer can change how the agent behaves. amp does not read it.",
		})
	}
}

// classifyTraffic tells what a real exchange was for, and what it carried.
func classifyTraffic(f fact, to address, one *Row) {
	method, stated := f.text("method"), typeByKeyword(f.text("endpoint_type"))
	ofProvider := f.text("provider") != "" || stated == modelAPI
	if f.text("model_call") != "" || ofProvider && (takesPrompts(to.path) || holdsAny(one.DataClasses, "prompt")) {
		one.Type, one.DataClasses = modelAPI, union(one.DataClasses, "prompt")
		return
	}
	// A provider's host also serves its telemetry and settings.
	if one.Type = stated; stated == unknown || stated == modelAPI {
		one.Type = typeByAddress(cmp.Or(f.text("asked_for"), to.host), to.path)
	}
	if one.Type == unknown && ofProvider {
		one.Type = modelAPI
	}
	if (method == "GET" || method == "HEAD") && f.text("transport") != "ws" && len(one.DataClasses) == 0 {
		one.DataClasses = []string{"metadata"}
	}
}

// discountUnreached marks a requested host as blocked if the proxy saw every try at it fail.
func discountUnreached(rows []*row) {
	reached := map[string]bool{}
	for _, r := range rows {
		if r.Requests > 0 && r.facts[0].stated == Observed {
			reached[r.host] = reached[r.host] || r.Contact != Blocked
		}
	}
	for _, r := range rows {
		if got, tried := reached[r.host]; r.Contact == Requested && tried && !got {
			r.Contact, r.Risk = Blocked, Low
		}
	}
}

// matrix scores the rows, and returns them by endpoint.
func (a *analysis) matrix() []Row {
	rows := a.rows.all
	discountUnreached(rows)
	slices.SortStableFunc(rows, func(x, y *row) int {
		return cmp.Or(compareLevels(y.Risk, x.Risk), cmp.Compare(y.BytesOut, x.BytesOut))
	})
	scoredHosts, scoredTypes := map[string]bool{}, map[string]bool{}
	matrix := make([]Row, 0, len(rows))
	for _, r := range rows {
		r.DataClasses, r.Paths = sorted(r.DataClasses), sorted(r.Paths)
		r.Evidence = a.index.cite("outbound:"+r.Type+":"+r.Endpoint, r.facts)
		switch {
		case !r.Contact.counts():
		case r.facts[0].stated == SelfReported && !r.facts[0].Derived:
			r.Points = rowPoints[r.Risk]
		// An agent reports what it finds notable, but amp sees all, and more the longer a session runs.
		case !scoredHosts[r.host] && !scoredTypes[r.Type]:
			scoredHosts[r.host], scoredTypes[r.Type] = true, true
			r.Points = rowPoints[r.Risk]
		}
		if r.Contact.counts() && (r.Type != storage || r.Visibility != metadataOnly) {
			a.breach(codeOutbound, r.facts...)
		}
		if r.Contact.counts() && r.Type == telemetry {
			a.breach(codeTelemetry, r.facts...)
		}
		matrix = append(matrix, r.Row)
	}
	slices.SortStableFunc(matrix, func(x, y Row) int {
		return cmp.Or(cmp.Compare(x.Endpoint, y.Endpoint), cmp.Compare(x.Type, y.Type), cmp.Compare(x.Visibility, y.Visibility))
	})
	return matrix
}
