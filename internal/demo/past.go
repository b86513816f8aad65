package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

// pastDays is how far back the invented history goes.
const pastDays = 60

// A cast is an agent and the model that it is used with.
type cast struct {
	agent, provider, model string
	// helperModel is that of its subagents and side jobs.
	helperModel string
}

var (
	opus   = cast{"claude-code", "anthropic", "claude-opus-4-5", "claude-haiku-4-5"}
	sonnet = cast{"claude-code", "anthropic", "claude-sonnet-4-5-20250929", "claude-haiku-4-5"}
	gpt    = cast{"codex", "openai", "gpt-5.5", "gpt-5.5"}
	gemini = cast{"gemini-cli", "google", "gemini-2.5-pro", "gemini-2.5-pro"}
	// preview has no price.
	preview = cast{"opencode", "demo", "demo-coder-preview", "demo-coder-preview"}
	traced  = cast{event.Traced, "openai", "gpt-5", "gpt-5"}
)

// storePast gives the history in dataDir its invented weeks.
func storePast(ctx context.Context, dataDir string, now time.Time) error {
	prices, err := price.Load(price.Options{})
	if err != nil {
		return fmt.Errorf("load prices: %w", err)
	}
	k := keeper.New(keeper.Options{Dir: dataDir, Prices: prices, Privacy: "full", Log: zap.NewNop()})
	if err := errors.Join(k.Write(ctx, past(now)), k.Close()); err != nil {
		return fmt.Errorf("store the demo's history: %w", err)
	}
	return nil
}

// past invents the sessions that ended before now. Their ids are the same in every demo.
func past(now time.Time) []event.Record {
	var records []event.Record
	random := rand.New(rand.NewPCG(9527, 1))
	play := func(e episode, c cast, ago time.Duration) {
		s := newScribe(random, c, now.Add(-ago))
		s.describe(e)
		e.play(s)
		records = append(records, s.records...)
	}
	play(audited, opus, 50*time.Minute)
	play(stuck, gpt, 2*time.Hour)
	play(refund, traced, 3*time.Hour)

	chores, casts := chores(), []cast{sonnet, gpt, opus, gemini, preview}
	usual := map[string]cast{"shop": opus, "api": gpt, "docs": gemini, "game": sonnet}
	played := 0
	for day := range pastDays {
		sessions := 2 + random.IntN(3) + (pastDays-day)/25 // Use has grown.
		if day%7 == 5 {
			sessions = day % 2
		}
		for range sessions {
			ago := time.Duration(day*24+4)*time.Hour + time.Duration(random.IntN(8*60))*time.Minute
			switch played++; {
			case played%29 == 0:
				play(stuck, gpt, ago)
			case played%13 == 0:
				play(refund, traced, ago)
			default:
				chore := chores[played%len(chores)]
				c := usual[chore.project]
				if played%3 == 0 {
					c = casts[played%len(casts)]
				}
				play(chore, c, ago)
			}
		}
	}
	return records
}
