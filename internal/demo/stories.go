package demo

import (
	"errors"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
	"github.com/agent-monitor-proxy/amp/internal/sim/codexsim"
)

// A story is one agent's life, from its first prompt to just before it exits.
type story struct {
	project string
	start   func(m *sim.Machine, project string) (sim.Agent, error)
	steps   []step
}

func stories() []story {
	return []story{
		{"shop", claudesim.Start, []step{
			prompt("The cart total is a cent off with three items. Find out why."),
			run("go test ./cart/...", 3), result("--- FAIL: TestTotal: got 29.96, want 29.97", 1),
			run("grep -n Round cart/total.go", 1), result("41: sum += math.Round(line.Price * rate)", 0),
			ask("git apply round-once.patch"), approve(1), result("", 0),
			run("go test ./cart/...", 3), result("ok  shop/cart  0.412s", 0),
			reply("Each line was rounded before the sum. The total is now rounded once, and the tests pass."),
		}},
		{"api", codexsim.Start, []step{
			prompt("Add an index for the slow order search."), quota(),
			run("rg -n 'FROM orders' src", 1), result("src/search.rs:18: SELECT * FROM orders WHERE customer = $1", 0),
			ask("sqlx migrate run"), approve(3), result("Applied 0042_orders_by_customer", 0),
			reply("The search now uses an index on the customer."),
			prompt("Now run every benchmark."),
			run("cargo bench", 6), interrupt(),
			prompt("Only the one for search, please."),
			run("cargo bench search", 4), result("search/by_customer  time: 1.9 ms", 0),
			reply("The search benchmark takes 1.9 ms."),
		}},
		{"docs", claudesim.Start, []step{
			prompt("Rewrite the whole install guide."),
			run("cat guide/install.md", 1), result("# Install", 0), interrupt(),
			prompt("On second thought, just fix its broken links."),
			delegate("Explore", "Find every broken link in the guide", 12), result("2 broken links in guide/install.md", 1),
			run("sed -i s,/v1/,/v2/, guide/install.md", 1), result("", 0),
			reply("Both links now point to the current guide."),
			prompt("Publish it."),
			ask("git push origin main"), approve(2), result("main -> main", 0),
			reply("Pushed to main."),
		}},
		{"game", codexsim.Start, []step{
			prompt("Why does the hero fall through moving platforms?"),
			run("rg -n collide src/physics.ts", 1), result("77: collide(hero, platform.lastPosition)", 0),
			run("npm test -- physics", 4), result("1 failed: lands on a rising platform", 1),
			reply("Collisions use the platform's position from the frame before. Line 77 should use the current one."),
		}},
		{"infra", claudesim.Start, []step{
			prompt("Get the staging image to build."),
			run("docker build -t staging .", 2), result("ERROR: base image node:17-slim not found", 1),
			run("docker build -t staging .", 2), result("ERROR: base image node:17-slim not found", 1),
			run("docker build -t staging .", 2), result("ERROR: base image node:17-slim not found", 1),
			run("docker build -t staging .", 25), interrupt(),
			prompt("That base image is gone. Use node:22-slim."),
			run("sed -i s/17-slim/22-slim/ Dockerfile", 1), result("", 0),
			reply("The Dockerfile now starts from node:22-slim."),
		}},
	}
}

func prompt(text string) step {
	return step{func(p *player) error { return p.agent.Prompt(text) }, 3}
}

func run(command string, seconds float64) step {
	return step{func(p *player) error { return p.agent.CallTool(command, p.modelCall()) }, seconds}
}

func delegate(role, task string, seconds float64) step {
	return step{func(p *player) error {
		agent, ok := p.agent.(sim.Delegator)
		if !ok {
			return errors.ErrUnsupported
		}
		return agent.Delegate(role, task, p.modelCall())
	}, seconds}
}

// quota tells of a plan whose windows fill as they pass.
func quota() step {
	window := func(length time.Duration) event.QuotaWindow {
		start := time.Now().Truncate(length)
		used := 20 + 70*time.Since(start)/length
		return event.QuotaWindow{Minutes: int64(length.Minutes()), UsedPercent: float64(used), ResetsAt: event.MillisOf(start.Add(length))}
	}
	return step{func(p *player) error {
		agent, ok := p.agent.(sim.QuotaTeller)
		if !ok {
			return errors.ErrUnsupported
		}
		return agent.TellQuota(window(5*time.Hour), window(7*24*time.Hour))
	}, 0}
}

func ask(command string) step {
	return step{func(p *player) error { return p.agent.AskPermission(command, p.modelCall()) }, 15}
}

func approve(seconds float64) step {
	return step{func(p *player) error { return p.agent.Approve() }, seconds}
}

func result(output string, exitCode int) step {
	return step{func(p *player) error { return p.agent.FinishTool(output, exitCode) }, 2}
}

func reply(text string) step {
	return step{func(p *player) error { return p.agent.Reply(text, p.modelCall()) }, 7}
}

func interrupt() step {
	return step{func(p *player) error { return p.agent.Interrupt() }, 4}
}
