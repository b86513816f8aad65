/** One turn: a prompt, a shell command for each of commands, and a reply. */
export interface Turn {
  prompt: string;
  commands?: { command: string; output: string; fails?: boolean }[];
  reply: string;
}

const began = Date.now() - 86_400_000;

/** Writes turns as Claude Code does. Each model call has 100 input and 20 output tokens, and each line takes a second. */
export function transcript(sessionId: string, turns: Turn[]): string {
  const lines: string[] = [];
  const uuid = (line: number) => `${sessionId}-${line}`;
  const write = (type: string, message: object) => {
    const line = lines.length;
    const timestamp = new Date(began + 1000 * line).toISOString();
    const parentUuid = line ? uuid(line - 1) : null;
    lines.push(
      JSON.stringify({
        type,
        uuid: uuid(line),
        parentUuid,
        sessionId,
        cwd: "/srv/fixture",
        timestamp,
        message: { role: type, ...message },
      }),
    );
  };
  const answer = (block: object, stop: string) => {
    const usage = { input_tokens: 100, output_tokens: 20 };
    write("assistant", {
      id: `msg_${uuid(lines.length)}`,
      model: "claude-sonnet-4-5",
      content: [block],
      stop_reason: stop,
      usage,
    });
  };
  for (const { prompt, commands = [], reply } of turns) {
    write("user", { content: prompt });
    for (const { command, output, fails = false } of commands) {
      const id = `toolu_${uuid(lines.length)}`;
      answer({ type: "tool_use", id, name: "Bash", input: { command } }, "tool_use");
      write("user", { content: [{ type: "tool_result", tool_use_id: id, content: output, is_error: fails }] });
    }
    answer({ type: "text", text: reply }, "end_turn");
  }
  return `${lines.join("\n")}\n`;
}

/** Turns of uneven height that make ten records each. */
export function manyTurns(count: number): Turn[] {
  return Array.from({ length: count }, (_, i) => ({
    prompt: `Mend part ${i}`,
    commands: ["build", "vet", "test"].map((verb) => ({
      command: `go ${verb} ./part${i}`,
      output: "ok",
      fails: i % 50 === 7,
    })),
    reply: `Part ${i} is mended.${"\nIts tests pass again.".repeat(i % 5)}`,
  }));
}
