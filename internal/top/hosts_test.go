package top

import (
	"strings"
	"testing"
)

func TestAStaleAgentSinksAndCountsForNothing(t *testing.T) {
	instances := sample()
	instances[1].Host, instances[1].Stale, instances[1].StaleSince, instances[1].Stats = "laptop", true, 940_000, costing(5)
	instances[1].ID += "@laptop.0d667c"
	m := showing(t, readingOf(instances))
	shows(t, m, "none waiting", "1 stale", "$2.00+/h", "done-3  local ", "asks-2  laptop  blog     stale (was waiting)   1m", "laptop silent since")
	if got := m.ids(); got != "done-3 busy-1 asks-2@laptop.0d667c" || m.View().WindowTitle != "amp top" {
		t.Errorf("the order is %q, and the title %q", got, m.View().WindowTitle)
	}
	if m.keys("/", "laptop"); m.ids() != instances[1].ID {
		t.Errorf("the filter left %q", m.ids())
	}
}

func TestNoKeyActsOnAnotherHostsAgent(t *testing.T) {
	instances := sample()
	instances[1].Host = "laptop"
	for _, key := range []string{"H", "s", "r", "f"} {
		m := showing(t, readingOf(instances))
		if m.keys(key) != nil || m.typing != nothing || strings.Contains(m.screen(), "H halt") {
			t.Errorf("%s was offered or taken:\n%s", key, m.screen())
		}
		shows(t, m, "asks-2 runs on laptop, and only amp there")
	}
}

func TestOnlyAHubSortsByHost(t *testing.T) {
	instances := sample()
	for _, host := range []string{"", "laptop"} {
		instances[0].Host = host
		m, offered := showing(t, readingOf(instances)), false
		for range orders {
			m.keys("o")
			offered = offered || orders[m.order].heading == hostHeading
		}
		if offered != (host != "") || strings.Contains(m.screen(), hostHeading) != offered {
			t.Errorf("with host %q, offered = %t:\n%s", host, offered, m.screen())
		}
	}
}
