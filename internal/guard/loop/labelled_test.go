package loop

import (
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

var (
	noMakefile = sh("make", "make: *** No targets specified and no makefile found.  Stop.").fails()
	redTest    = sh("go test ./cart", "--- FAIL: TestTotal (0.00s)\n    cart_test.go:14: got 9, want 10\nFAIL").fails()
)

// restartWithSleep names the one sequence that the detector gets wrong: it takes
// any round with a sleep in it for polling.
const restartWithSleep = "a restart that never works"

// healthy and stuck are model-labelled: each sequence is filed by what a person
// who watched the agent would say, whatever the detector makes of it.
var healthy = map[string]script{
	"polling with a sleep in the command": times(5, sh("sleep 10 && curl -s localhost:3000/jobs/7", `{"state":"queued"}`)),
	"polling with a sleep between calls":  times(5, sh("./job-state 7", "queued"), sh("sleep 30", "")),
	"polling a CI run":                    times(5, sh("gh run view 812", "build in progress")),
	"polling a CI run in another repo":    times(5, sh("gh -R acme/shop run view 812", "build in progress")),
	"polling pods in a namespace":         times(5, sh("kubectl -n shop get pods", "web-0 0/1 ContainerCreating")),
	"polling a background shell":          times(5, tool("BashOutput", `{"bash_id":"b1"}`, "running")),
	"polling a terminal from a script":    times(5, tool("exec", `text(await tools.write_stdin({session_id: 4, chars: ""}))`, "Script completed\nOutput:\n")),
	"polling a server until it is up":     times(4, sh("curl -sf localhost:8080/health", "curl: (7) Failed to connect").fails()),
	"polling a log through a filter":      times(4, sh("cat build.log | tail -5", "Compiling serde")),
	"polling a deployment by a tool":      times(4, tool("mcp__cloud__get_deployment_status", `{"id":"d1"}`, "pending")),
	"checking back every ten minutes":     times(4, sh("./report", "nothing new").after(10*time.Minute)),
	"a count that grows":                  each("10|250|900|1400", sh("wc -l out.csv", "§ out.csv")),
	"a countdown":                         each("90|60|30|10", sh("./migrate --progress", "§ seconds remaining")),
	"a queue that drains":                 each("41|42|43|44", sh("./worker --once", "finished, next to process § of 90")),
	"tuning, with a quicker run each time": seq(
		edit("sum.go", "a", "b"), sh("./bench", "took 900ms"), edit("sum.go", "b", "c"), sh("./bench", "took 400ms"),
		edit("sum.go", "c", "d"), sh("./bench", "took 90ms")),

	"different edits, the same failing test": each("1|2|3|4", edit("cart.go", "n", "n+§"), redTest),
	"edits by sed, the same failing test":    each("1|2|3|4", sh("sed -i 's/n/n+§/' cart.go", ""), redTest),
	"an edit and a test in one command":      each("1|2|3|4", sh("sed -i 's/n/n+§/' cart.go && go test ./cart", "FAIL: got 9, want 10").fails()),
	"fewer failures each time":               each("7|4|2|1", sh("npm run fix-next", "§ failing").fails()),
	"installing one missing module after another": each("yaml|requests|numpy",
		sh("python app.py", "ModuleNotFoundError: No module named '§'").fails(), sh("pip install §", "Successfully installed §")),
	"a flaky test that passes at the third go": seq(times(2, redTest), sh("go test ./cart", "ok")),
	"git status between different edits":       each("a|b|c|d", edit("§.go", "x", "y"), sh("git status --short", "M .")),
	"stepping through a rebase":                each("1a2b3c4|5d6e7f8|9a0b1c2", sh("git rebase --skip", "error: could not apply §").fails()),
	"bisecting":                                each("8|4|2|1", redTest, sh("git bisect bad", "Bisecting: § revisions left")),

	"reading many files":                   each("a|b|c|d|e", read("/src/§/__init__.py", "")),
	"reading one file in pages":            each("0|200|400|600", tool("Read", `{"file_path":"/src/big.go","offset":§}`, "line §")),
	"the same edit in many files":          each("a|b|c|d", edit("/src/§.go", "Old", "New").says("ok")),
	"writing many files under /tmp":        each("a|b|c|d", tool("Write", `{"file_path":"/tmp/§.txt","content":"x"}`, "Wrote /tmp/§.txt")),
	"linting many files with one fault":    each("a|b|c|d", sh("eslint src/§.js", "error: missing semicolon").fails()),
	"testing many packages with one fault": each("cart|user|mail", sh("cargo test -p §", "error: test failed, to rerun pass -p §").fails()),
	"searches that find nothing":           each("foo|bar|baz|qux", sh("git grep -n §", "").fails()),
	"looking for a file that may be there": each("Makefile|justfile|Taskfile", sh("cat §", "cat: §: No such file or directory").fails()),
	"asking which tools are installed":     each("node|deno|bun", sh("§ --version", "bash: §: command not found").fails()),
	"asking which packages are installed":  each("torch|jax|keras", sh("pip show §", "WARNING: Package(s) not found: §").fails()),
	"paging through an API":                each("1|2|3|4", tool("mcp__tracker__list_issues", `{"page":§}`, "issues of page §")),
	"creating things that get random ids":  each("ann|bob|cy", sh("./adduser §", "created 3f2b8c1e-0a4d-4c5e-9f10-7b6a5d4c3e2f")),
	"pressing a key to move down a list":   times(5, tool("mcp__browser__browser_press_key", `{"key":"ArrowDown"}`, "Pressed ArrowDown")),

	"equal calls made at once":                 atOnce(times(4, tool("Task", `{"prompt":"Review the diff"}`, "No findings"))),
	"calls made at once that all fail":         atOnce(each("a|b|c|d", sh("npm run §", "npm error: could not read package.json").fails())),
	"a command that the user keeps cutting":    times(3, sh("npm start", "").ends(event.Interrupted)),
	"spans with no result and changing inputs": each("a|b|c|d", tool("search", `{"query":"§"}`, "")),
	"spans with neither input nor result":      times(5, tool("lookup", "", "")),
}

var stuck = map[string]script{
	"a failing command":                   times(3, noMakefile),
	"a command that succeeds":             times(4, sh("npm install", "up to date")),
	"reading one file":                    times(4, read("/src/a.go", "package a")),
	"a search that finds nothing":         times(4, sh("grep -rn Total src", "").fails()),
	"a call that is refused":              times(3, sh("rm -rf build", "Permission to use Bash has been denied.").ends(event.Denied)),
	"git status and nothing else":         times(8, sh("git status", "nothing to commit, working tree clean")),
	"the same to-do list":                 times(4, tool("TodoWrite", `{"todos":[{"content":"Fix it"}]}`, "Todos have been modified")),
	"a check with a mistyped flag":        times(5, sh("docker ps --al", "unknown flag: --al").fails()),
	"waiting for a task that is gone":     times(5, tool("TaskOutput", `{"task_id":"b9"}`, "No task found with ID: b9").fails()),
	"durations aside":                     each("0.31|0.29|1.02", sh("pytest -q", "1 failed, 4 passed in §s").fails()),
	"timestamps aside":                    each("01|07|15", sh("./sync", "2026-03-01T10:00:§.120Z ERROR bad token").fails()),
	"log times aside":                     each("01|07|15", sh("./sync", "2026-03-01 10:00:§,1§ ERROR bad token").fails()),
	"UUIDs aside":                         each("1a|2b|3c", sh("./deploy", "run 3f2b8c§-0a4d-4c5e-9f10-7b6a5d4c3e2f: quota exceeded").fails()),
	"request ids aside":                   each("Ab1|Cd2|Ef3", tool("mcp__pay__charge", `{"amount":5}`, `{"error":"no key","request_id":"req_§"}`).fails()),
	"temporary folders aside":             each("x81k|p0qa|zz3m", sh("pip install .", "error in /tmp/pip-build-§/setup.py").fails()),
	"addresses and pids aside":            each("11|52|93", sh("./app", "pid 40§: segfault at 0xc0000a§f0").fails()),
	"npm's log file aside":                each("01|07|15", sh("npm test", "npm error Missing script\nnpm error log: /home/u/.npm/_logs/2026-03-01T10_00_§_120Z-debug-0.log").fails()),
	"an exit code only in the text":       each("a1|b2|c3", tool("exec_command", `{"cmd":"make §"}`, "Chunk ID: §\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\nno makefile found")),
	"a new description each time":         each("Build|Try again|Once more", tool("Bash", `{"command":"make","description":"§"}`, "no makefile").fails()),
	"a longer timeout each time":          each("1000|5000|9000", tool("exec", `await tools.exec_command({cmd: "make", yield_time_ms: §})`, "no makefile")),
	"arguments in another order":          each(`"pattern":"x","path":"src"|"path":"src","pattern":"x"|"pattern": "x", "path": "src"`, tool("Grep", `{§}`, "No matches")),
	"after a healthy start":               seq(each("a|b|c", read("§.go", "package §")), times(3, redTest)),
	"the same batch of parallel calls":    times(3, atOnce(read("a.go", "package a"), read("b.go", "package b"))),
	"a test with only reading in between": each("a|b|c", redTest, read("§.go", "package §")),

	"A-B-A-B of a test and a read": times(3, redTest, read("cart.go", "package cart")),
	"A-B-A-B of two searches":      times(3, sh("ls src", "a.go"), sh("find . -name b.go", "")),
	"an edit and its undoing":      times(3, edit("a.go", "x", "y"), edit("a.go", "y", "x")),
	"a cycle of three":             times(3, sh("rm -rf node_modules", ""), sh("npm install", "added 9 packages"), sh("npm test", "1 failing").fails()),
	"a cycle of four":              times(3, edit("cart.go", "x", "y"), redTest, edit("cart.go", "y", "x"), redTest),
	"a cycle of five":              times(3, each("a|b|c|d|e", read("§.go", "package §"))),
	"a cycle of six":               times(3, each("a|b|c|d|e|f", read("§.go", "package §"))),
	"a cycle with a check in it":   times(3, sh("git push", "rejected").fails(), sh("git status", "ahead by 1")),
	restartWithSleep:               times(4, sh("./restart", "restarted"), sh("sleep 2", ""), redTest),

	"one error under other flags":        each("--force|--legacy-peer-deps|--no-cache", sh("npm install §", "npm error code E401").fails()),
	"one error that quotes the argument": each("build|all|compile", sh("make §", "make: *** No rule to make target '§'.  Stop.").fails()),
	"one error with and without sudo":    each("apt install jq|sudo apt install jq|sudo apt install -y jq", sh("§", "E: Unable to locate package jq").fails()),
	"an edit that never matches":         each("a|b|c", edit("cart.go", "return total §", "return sum").says("String to replace not found in file.\nString: return total §").fails()),
	"a failing edit with reads between":  each("a|b|c", edit("cart.go", "return total §", "return sum").says("String to replace not found in file.").fails(), read("cart.go", "package cart")),
	"a tool that refuses each value":     each("10|20|50", tool("mcp__db__query", `{"sql":"select * from users limit §"}`, "relation users does not exist").fails()),

	"spans with no result":            times(3, tool("search", `{"query":"weather"}`, "")),
	"spans with no result that fail":  times(3, tool("fetch", "https://example.com/a", "").fails()),
	"a cycle of spans with no result": times(3, tool("plan", `{"goal":"x"}`, ""), tool("search", `{"query":"x"}`, "")),
}

func TestHealthySequencesRaiseNoLoop(t *testing.T) {
	for name, s := range healthy {
		if got := s.loops(); len(got) > 0 {
			t.Errorf("%s: %s", name, got[0].Summary)
		}
	}
}

func TestStuckSequencesRaiseOneLoop(t *testing.T) {
	for name, s := range stuck {
		if got := s.loops(); name == restartWithSleep {
			wantLoops(t, "the miss that docs/loops.md tells of", got, 0)
		} else if len(got) != 1 {
			t.Errorf("%s: %d loops, want 1", name, len(got))
		}
	}
}
