// The examples' one tool. It runs nothing but the commands listed here.
import { execFileSync } from "node:child_process";

const commands = ["date", "ls", "pwd"];

export const shell = {
  name: "Bash",
  description: `Runs one of these commands: ${commands.join(", ")}.`,
  parameters: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
};

export function run(input) {
  const began = Date.now();
  const failed = !commands.includes(input.command);
  const output = failed ? `${input.command}: command not found` : execFileSync(input.command, { encoding: "utf8" });
  return { name: shell.name, input, output, failed, durationMs: Date.now() - began };
}
