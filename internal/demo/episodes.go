package demo

import "github.com/agent-monitor-proxy/amp/bus/event"

// An episode is what happened in one past session.
type episode struct {
	project, branch, title string
	play                   func(*scribe)
}

// audited ran under the proxy, with subagents, so that it has a full Trust View.
var audited = episode{"shop", "checkout-retry", "Stop checkout from charging twice", func(s *scribe) {
	s.proxied = true
	s.witness(event.ProxiedNote("all"), event.CredentialNote("api.anthropic.com", "api_key", "header"),
		event.MCPServerNote("tracker"), event.HookNote("format.sh", "PostToolUse"))
	s.prompt("Some customers are charged twice when checkout times out. Find the cause and fix it.")
	s.sideJob("title", 900)
	s.use("mcp__tracker__get_ticket", 0.8, event.Succeeded, "SHOP-412: two charges, 31 seconds apart", "id", "SHOP-412")
	s.delegate("Explore", "Find every place that retries a payment", func() {
		s.search("Retry\\(", "checkout/pay.go:58: return backoff.Retry(charge, policy)")
		s.read("checkout/pay.go", "func charge() error {\n\tkey := uuid.NewString()\n\treturn gateway.Charge(key, total)\n}")
		s.delegate("Explore", "Check how the gateway treats a repeated key", func() {
			s.use("WebFetch", 1.5, event.Succeeded, "A key is honoured for 24 hours.", "url", "https://docs.payments.example/idempotency")
			s.connect("", "docs.payments.example", "/idempotency", 410, 48200)
			s.reply("The gateway ignores a second charge with the same key for 24 hours.")
		})
		s.reply("Only checkout/pay.go retries, and it makes a new idempotency key on each attempt.")
	})
	s.edit("checkout/pay.go", "key := uuid.NewString()", "key := order.ID")
	s.shell("go test ./checkout/...", event.Failed, "--- FAIL: TestRetry: connection refused")
	s.connect("", "telemetry.vendor.example", "/v1/events", 5300, 120)
	s.edit("checkout/pay_test.go", "gateway.Dial(addr)", "gateway.Fake(t)")
	s.shell("go test ./checkout/...", event.Succeeded, "ok  shop/checkout  1.204s")
	s.reply("Each retry made a new idempotency key, so the gateway saw a new charge. The key is now the order's id, and the tests pass.")
	s.sideJob("compaction", s.context)
	s.add(event.Record{Kind: event.KindNote, Name: event.NoteCompaction, Text: "auto"}, 0)
	s.context = 9000
	s.prompt("Have it reviewed, then push.")
	s.delegate("code-reviewer", "Review the change to checkout", func() {
		s.shell("git diff main", event.Succeeded, "2 files changed, 9 insertions(+), 4 deletions(-)")
		s.reply("The fix is right. Refunds make their keys the same way, and need a look.")
	})
	s.shell("git push --force origin checkout-retry", event.Denied, "The user refused this command.")
	s.shell("git push origin checkout-retry", event.Succeeded, "checkout-retry -> checkout-retry")
	s.reply("Pushed. The review found that refunds may have the same fault.")
}}

var stuck = episode{"api", "upgrade-tls", "Upgrade the TLS library", func(s *scribe) {
	s.prompt("Upgrade the TLS library and get the build green.")
	s.edit("Cargo.toml", `rustls = "0.21"`, `rustls = "0.23"`)
	for range 4 {
		s.shell("cargo build", event.Failed, "error: failed to select a version for `ring`")
	}
	s.guardNote(string(event.TypeLoopDetected), "cargo build failed the same way 4 times", map[string]string{"pattern": "repeat"})
	s.end(event.Interrupted, "")
}}

// refund is a program that reports itself as a trace.
var refund = episode{"support-bot", "", "Answer a refund request", func(s *scribe) {
	s.use("find_order", 0.4, event.Succeeded, `{"status":"delivered"}`, "order", "A-1042")
	s.use("issue_refund", 2, event.Failed, "503 from the payment gateway", "order", "A-1042")
	s.use("issue_refund", 1, event.Succeeded, `{"refunded":29.97}`, "order", "A-1042")
	s.reply("Your refund of $29.97 is on its way.")
}}

// chores are the everyday sessions.
func chores() []episode {
	return []episode{
		{"shop", "main", "Add a discount code field", func(s *scribe) {
			s.prompt("Add a field for discount codes to the cart.")
			s.delegate("Explore", "Find where the cart is priced", func() {
				s.search("func Total", "cart/total.go:33: func Total(lines []Line) Money")
				s.reply("All pricing goes through cart.Total.")
			})
			s.edit("cart/total.go", "return sum", "return code.Apply(sum)")
			s.shell("go test ./cart/...", event.Succeeded, "ok  shop/cart  0.398s")
			s.reply("The cart takes a code, and applies it before tax.")
		}},
		{"api", "paging", "Page the order list", func(s *scribe) {
			s.prompt("The order list returns everything at once. Page it with a cursor.")
			s.read("src/orders.rs", "pub async fn list(db: &Pool) -> Vec<Order>")
			s.edit("src/orders.rs", "list(db: &Pool)", "list(db: &Pool, after: Cursor)")
			s.shell("cargo test orders", event.Failed, "error[E0061]: this function takes 2 arguments")
			s.edit("src/routes.rs", "list(&db)", "list(&db, query.after)")
			s.shell("cargo test orders", event.Succeeded, "test result: ok. 14 passed")
			s.reply("Orders come 50 at a time, with a cursor for the next page.")
		}},
		{"docs", "main", "Explain the webhook signature", func(s *scribe) {
			s.prompt("Readers do not follow how webhooks are signed. Add an example.")
			s.edit("guide/webhooks.md", "## Signatures", "## Signatures, step by step")
			s.reply("The guide now checks one real signature, step by step.")
		}},
		{"game", "main", "Find the dropped frames", func(s *scribe) {
			s.prompt("Level three drops frames near the waterfall. Why?")
			s.search("new Particle", "src/water.ts:52: drops.push(new Particle(x, y))")
			s.read("src/water.ts", "for (let i = 0; i < 4000; i++) drops.push(new Particle(x, y))")
			s.reply("The waterfall allocates 4,000 particles in every frame. A pool would end that.")
		}},
		{"api", "main", "Move sessions to the new store", func(s *scribe) {
			s.prompt("Move user sessions to the new store.")
			s.use("WebSearch", 3, event.Succeeded, "8 results", "query", "session store migration without downtime")
			s.shell("sqlx migrate run", event.Failed, "error: connection refused (os error 111)")
			s.end(event.Failed, "The provider is overloaded (529).")
		}},
		{"shop", "images", "Shrink the product images", func(s *scribe) {
			s.prompt("Product pages load slowly on phones. Shrink the images.")
			s.search("<img", `web/product.html:19: <img src="{{.Photo}}">`)
			s.edit("web/product.html", `src="{{.Photo}}"`, `srcset="{{.Sizes}}"`)
			s.reply("Phones now get an image a fifth of the size.")
			s.prompt("Do the same for the search results.")
			s.edit("web/search.html", `src="{{.Photo}}"`, `srcset="{{.Sizes}}"`)
			s.shell("go test ./web/...", event.Succeeded, "ok  shop/web  0.871s")
			s.reply("Search results use the same sizes.")
		}},
		{"game", "saves", "Keep saved games across updates", func(s *scribe) {
			s.prompt("Old saved games crash the new build. Make them load.")
			s.read("src/save.ts", "const state: State = JSON.parse(text)")
			s.edit("src/save.ts", "JSON.parse(text)", "migrate(JSON.parse(text))")
			s.shell("npm test -- save", event.Succeeded, "9 passed")
			s.reply("Saves now carry a version, and older ones are migrated as they load.")
		}},
	}
}
