package pipeline_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestCallsPastThoseThatWaitForASessionAreStoredWithoutOne(t *testing.T) {
	withLaunched(t, func(l *launched) {
		for i := range 257 {
			if stored := strings.Count(fmt.Sprint(l.kept), "model_call"); stored != 0 {
				l.t.Fatalf("%d of %d calls do not wait", stored, i)
			}
			l.Report(l.own, via(event.SourceProxy, usage(strconv.Itoa(i), 1))...)
		}
		if stored := strings.Count(fmt.Sprint(l.kept), "model_call"); stored != 257 {
			l.t.Errorf("%d calls are stored", stored)
		}
	})
}
