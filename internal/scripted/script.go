package scripted

import (
	"slices"
	"strings"
)

// A Step is the answer to one model call. It is described in no agent's terms,
// and each protocol turns it into the tool that its agent has for the purpose.
type Step struct {
	action action
	text   string
	status int
	// arguments are those of the tool that text names.
	arguments object
	// hold and stall delay the start and the end of the answer.
	hold, stall <-chan struct{}
	// until is the text that ends the step's repetition.
	until string
}

type action int

const (
	reply action = iota
	run
	runWithApproval
	ask
	delegate
	useTool
	fail
	awaitSubagent
	compact
)

// Reply ends the turn with text.
func Reply(text string) Step { return Step{action: reply, text: text} }

// Run calls the shell.
func Run(command string) Step { return Step{action: run, text: command} }

// RunWithApproval calls the shell and asks to leave Codex's sandbox. Claude Code
// decides for itself, so give a command that its settings do not allow.
func RunWithApproval(command string) Step { return Step{action: runWithApproval, text: command} }

// Ask puts a question with two answers to the user.
func Ask(question string) Step { return Step{action: ask, text: question} }

// Delegate starts a subagent with prompt, which may have a script of its own.
// Codex needs its default model for this, and a second call to wait in.
func Delegate(prompt string) Step { return Step{action: delegate, text: prompt} }

// Use calls any tool by the name that Claude Code gives it, such as an MCP server's.
func Use(tool string, arguments map[string]any) Step {
	return Step{action: useTool, text: tool, arguments: arguments}
}

// Fail refuses the call, and every retry of it, with an HTTP status.
func Fail(status int) Step { return Step{action: fail, status: status, text: FailureText} }

// FailureText is the message of the error that [Fail] sends.
const FailureText = "The scripted provider refuses this call."

// Repeat is steps, n times over.
func Repeat(n int, steps ...Step) []Step { return slices.Repeat(steps, n) }

// HeldUntil sends nothing of the answer until release is closed.
func (s Step) HeldUntil(release <-chan struct{}) Step {
	s.hold = release
	return s
}

// StalledUntil streams the answer's content, but not its end until release is
// closed.
func (s Step) StalledUntil(release <-chan struct{}) Step {
	s.stall = release
	return s
}

// UntilTold repeats the step until the model has been told text, in any role.
func (s Step) UntilTold(text string) Step {
	s.until = text
	return s
}

// Script sets the answers to a prompt: one step for each model call that
// follows a user's message containing it. Calls past the last step, and prompts
// with no script, get the reply "Done.".
func (p *Provider) Script(prompt string, steps ...Step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scripts[prompt] = steps
}

// A turn is one entry of a conversation: the user's text, or one of the model's
// earlier answers.
type turn struct {
	text     string
	answered bool
	// told is all the text of an entry that is no answer, whatever its role.
	told string
}

// toldBetweenAnswers has at n all that came after n answers and before the next.
func toldBetweenAnswers(conversation []turn) []string {
	told := []string{""}
	for _, t := range conversation {
		if t.answered {
			told = append(told, "")
		} else {
			told[len(told)-1] += t.told
		}
	}
	return told
}

// nextStep finds the place in a script from the conversation alone, so that
// retries, resumed sessions and concurrent agents need no state here.
func (p *Provider) nextStep(conversation []turn) (prompt string, step Step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	start := len(conversation)
	for prompt == "" && start > 0 {
		start--
		prompt = p.lastPromptIn(conversation[start].text)
	}
	steps := p.scripts[prompt]
	for _, told := range toldBetweenAnswers(conversation[start:])[1:] {
		if len(steps) > 0 && strings.Contains(told, steps[0].until) {
			steps = steps[1:]
		}
	}
	if len(steps) > 0 {
		return prompt, steps[0]
	}
	return prompt, Reply("Done.")
}

// lastPromptIn prefers the prompt that ends last, because an agent joins an
// unanswered prompt and the next into one message, and then the longer one.
func (p *Provider) lastPromptIn(text string) string {
	last, lastEnd := "", 0
	for prompt := range p.scripts {
		at := strings.LastIndex(text, prompt)
		if end := at + len(prompt); at >= 0 && (end > lastEnd || end == lastEnd && len(prompt) > len(last)) {
			last, lastEnd = prompt, end
		}
	}
	return last
}
