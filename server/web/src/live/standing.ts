// What an instance's state means for its user.
import { baseName, formatDateTime, type IconName, type Tone } from "../ui";
import type { Live } from "./feed";
import type { Instance, Loop, Note, Reason, State, ToolCall } from "./types";

export const groups = ["Needs you", "Worth a look", "Working", "At rest", "Out of touch"] as const;

export interface Look {
  label: string;
  tone: Tone;
  icon: IconName;
  group: (typeof groups)[number];
}

export const looks: Record<State | Reason | "looping" | "stale", Look> = {
  waiting: { label: "Waiting", tone: "warn", icon: "clock", group: "Needs you" },
  permission: { label: "Permission", tone: "warn", icon: "lock", group: "Needs you" },
  question: { label: "Question", tone: "warn", icon: "question", group: "Needs you" },
  halted: { label: "Halted", tone: "danger", icon: "pause", group: "Needs you" },
  looping: { label: "Looping", tone: "danger", icon: "loop", group: "Worth a look" },
  failed: { label: "Failed", tone: "danger", icon: "alert", group: "Worth a look" },
  thinking: { label: "Thinking", tone: "accent", icon: "dots", group: "Working" },
  executing: { label: "Executing", tone: "accent", icon: "terminal", group: "Working" },
  completed: { label: "Completed", tone: "ok", icon: "check", group: "At rest" },
  interrupted: { label: "Interrupted", tone: "neutral", icon: "close", group: "At rest" },
  idle: { label: "Idle", tone: "neutral", icon: "circle", group: "At rest" },
  stale: { label: "Stale", tone: "neutral", icon: "clock", group: "Out of touch" },
  stopped: { label: "Stopped", tone: "neutral", icon: "close", group: "At rest" },
};

export interface Standing extends Look {
  instance: Instance;
  name: string;
  /** The kind of agent: its display name, without the folder that `name` has. */
  agent: string;
  /** One line on why it waits, or what it does. */
  why: string;
  since: number;
  loop?: Loop;
  notes: Note[];
}

/** Those that need their user come first, the longest wait leading. The rest keep their order, and so hold still. */
export function standings({ instances, notes }: Live): Standing[] {
  const rank = (standing: Standing) => groups.indexOf(standing.group);
  return instances
    .map((instance) => standingOf(instance, notes.get(instance.id) ?? []))
    .sort((a, b) => rank(a) - rank(b) || (a.group === "Needs you" ? a.since - b.since : 0));
}

function standingOf(instance: Instance, notes: Note[]): Standing {
  const loop = openLoop(instance, notes);
  const stated = (instance.reason && looks[instance.reason]) ?? looks[instance.state] ?? looks.idle;
  const name = instance.projectPath ? baseName(instance.projectPath) : instance.displayName;
  const looping = stated.group === "Working" ? loop : undefined;
  const standing = {
    ...(looping ? looks.looping : stated),
    instance,
    name,
    agent: instance.displayName.replace(` (${name})`, ""),
    why: looping?.data.summary ?? why(instance, notes),
    since: instance.halt?.since ?? looping?.timestamp ?? instance.stateChangedAt,
    loop: instance.halt?.loop ?? loop?.data,
    notes,
  };
  if (!instance.stale) return standing;
  const since = instance.staleSince ?? standing.since;
  const silence = `Nothing from ${instance.host} since ${formatDateTime(since)}. It was ${instance.state}.`;
  return { ...standing, ...looks.stale, since, why: silence, loop: undefined };
}

function why({ host, halt, reason, state, activity, title, session }: Instance, notes: Note[]): string {
  if (halt)
    return (
      halt.summary || (halt.cause === "user" ? `Halted by ${host ? "its user" : "you"}` : `Halted for a ${halt.cause}`)
    );
  const last = (role: string) => session.messages.findLast((message) => message.role === role)?.contentPreview;
  const failure = reason === "failed" ? notes.findLast((note) => note.type === "error")?.data.message : undefined;
  return failure || activity || (state === "completed" && last("assistant")) || title || last("user") || "";
}

/** The latest loop, unless its user has since answered it or the agent has moved on. */
function openLoop({ halt, session }: Instance, notes: Note[]) {
  const found = notes.findLast((note) => note.type === "loop_detected");
  if (!found || halt?.cause === "loop") return found;
  const { pattern, evidence } = found.data;
  const partOfIt = (call: ToolCall) =>
    (pattern === "same_error" && call.status === "error") ||
    evidence.some((seen) => seen.name === call.name && seen.inputPreview === call.inputPreview);
  const steered = notes.some(
    (note) => note.seq > found.seq && note.type === "intervention" && note.data.action === "steer",
  );
  const prompted = session.messages.some(({ role, timestamp }) => role === "user" && timestamp > found.timestamp);
  return !steered && !prompted && session.toolCalls.slice(-3).some(partOfIt) ? found : undefined;
}

/** Dollars an hour. An agent none of whose calls amp could count or price has no rate, rather than one of zero. */
export const rateOf = ({ stats, stale }: Instance) => (stale || stats.costUsd === null ? null : stats.burnUsdPerHour);

/** The sum of the burn rates. One that is unknown makes it a lower bound. */
export function burnRate(instances: Instance[]): { costUsd: number | null; costKnown: boolean } {
  const begun = instances.filter(({ state, stats }) => state !== "idle" || stats.requestCount > 0);
  const rates = begun.flatMap((instance) => rateOf(instance) ?? []);
  const sum = rates.reduce((total, rate) => total + rate, 0);
  const costKnown = rates.length === begun.length;
  return { costUsd: costKnown || sum > 0 ? sum : null, costKnown };
}
