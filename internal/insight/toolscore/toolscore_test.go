package toolscore

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/history"
)

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-9) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestRewardIsTheSumOfItsTerms(t *testing.T) {
	for name, c := range map[string]struct {
		history.Episode
		want float64
	}{
		"the worked example": {history.Episode{Succeeded: true, Tokens: 10_000, Took: time.Minute}, 1.40},
		"a failure":          {history.Episode{Tokens: 10_000, Took: time.Minute}, -0.10},
		"a loop":             {history.Episode{Succeeded: true, Looped: true, Tokens: 10_000, Took: time.Minute}, 1.10},
		"no duration":        {history.Episode{Succeeded: true}, 1.30},
		"the worst":          {history.Episode{Looped: true, Tokens: 1e9, Took: time.Hour}, -0.80},
	} {
		near(t, name, reward(c.Episode), c.want)
	}
}

func TestLaterCallsEarnMoreAndLaterSessionsMoveQATenth(t *testing.T) {
	table := Table{}
	table.Learn(history.Episode{Succeeded: true, Tokens: 10_000, Took: time.Minute, Tools: []string{"read", "edit", "read"}})
	// read is given 1.4, 1.4 and 1.2635; edit 1.4 and 1.33.
	near(t, "Q of read", table["read"].Q, 1.38635)
	near(t, "mean of read", table["read"].MeanReward, 1.3545)
	near(t, "Q of edit", table["edit"].Q, 1.393)

	table.Learn(history.Episode{Tokens: 50_000, Tools: []string{"edit"}})
	scores := table.Scores()
	near(t, "Q of edit after a failure", scores[1].Q, 1.03333)
	if edit := scores[1]; edit.Tool != "edit" || edit.Updates != 4 || edit.Sessions != 2 {
		t.Errorf("the second score is %+v, want edit with 4 updates from 2 sessions", edit)
	}
}

func TestSuccessesAreToldApart(t *testing.T) {
	table := Table{}
	table.Learn(history.Episode{Succeeded: true, Took: time.Nanosecond, Tools: []string{"best"}})
	table.Learn(history.Episode{Succeeded: true, Tokens: 10_000, Took: time.Minute, Tools: []string{"good"}})
	table.Learn(history.Episode{Succeeded: true, Tokens: 1e6, Took: time.Hour, Tools: []string{"costly"}})
	near(t, "best", table["best"].Value(), 1)
	near(t, "good", table["good"].Value(), 29.0/30)
	near(t, "costly", table["costly"].Value(), 25.0/30)
}

func TestRecommendationNamesItsBandAndSample(t *testing.T) {
	for _, c := range []struct {
		score        Score
		band, sample string
	}{
		{Score{Q: 0.61, Sessions: 5}, "High value", "(5 sessions)"},
		{Score{Q: 0.59, Sessions: 4}, "Moderate", "only 4 sessions"},
		{Score{Q: -0.29, Sessions: 1}, "Moderate", "only 1 session:"},
		{Score{Q: -0.31, Sessions: 90}, "Low efficiency", "(90 sessions)"},
	} {
		if got := c.score.Recommendation(); !strings.HasPrefix(got, c.band) || !strings.Contains(got, c.sample) {
			t.Errorf("%+v: got %q, want %q and %q", c.score, got, c.band, c.sample)
		}
	}
}
