// Keeps the running instances current. An event only says which one to read again, so amp alone decides state.
import { ApiError, get, url } from "../api";
import { reconnections } from "../api/resource";
import { createStore } from "../api/store";
import { token } from "../api/token";
import { type Instance, type Note, noteTypes, type Summary } from "./types";

export interface Live {
  instances: Instance[];
  summary: Summary;
  /** Each instance's latest notes, oldest first. */
  notes: Map<string, Note[]>;
}

/** "locked" means that even the live routes want a token which the page lacks. */
export const connection = createStore<"connecting" | "live" | "lost" | "locked">("connecting");
/** The last that was known, also while the connection is lost. */
export const live = createStore<Live | undefined>(undefined);
/** What the daemon calls itself, such as "demo". */
export const label = createStore("");

const maxNotes = 20;
const longestRetryMs = 5000;
const patienceMs = 15_000;
/** Other events, and all of other hosts, wait for the next second, so that a busy agent or hub costs one read a second. */
const urgentTypes = ["state_change", "instance_discovered", "instance_lost", "loop_detected", "intervention"];
/** Burn rates fall with no event to say so. */
const rereadAllMs = 15_000;
/** More instances than this are not named in a query, but read with all the rest. */
const maxNamed = 32;
/** Notes take a request for each instance, of which a hub has hundreds. The rest wait for the next read. */
const maxNoted = 12;

/** One connection, from its snapshot until `end` is called. */
class Feed {
  private readonly abort = new AbortController();
  private readonly stale = new Set<string>();
  private readonly staleNotes = new Set<string>();
  private reading = false;
  private urgent = false;
  private allReadAt = 0;

  constructor(private readonly failed: (error?: unknown) => void) {}

  end(): void {
    this.abort.abort();
  }

  readonly fail = (error?: unknown): void => {
    if (!this.abort.signal.aborted) this.failed(error);
  };

  async open(): Promise<void> {
    const { signal } = this.abort;
    label.set((await this.get<{ label?: string }>("/health")).label ?? "");
    // A browser can set no header but this one, and a fronting proxy would log a key in the address.
    const protocols = token.get() ? ["amp", `amp.key.${base64Url(token.get())}`] : [];
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws?dialect=amp`, protocols);
    const timer = setInterval(() => this.read().catch(this.fail), 1000);
    socket.onmessage = (frame) => this.handle(JSON.parse(frame.data));
    socket.onclose = () => this.fail();
    signal.addEventListener("abort", () => {
      clearInterval(timer);
      socket.close();
    });
  }

  private handle(event: { type: string; instanceId: string; data: Omit<Live, "notes"> }): void {
    if (event.type === "init") {
      live.set({ ...event.data, notes: new Map() });
      this.allReadAt = Date.now();
      for (const { id } of event.data.instances) this.staleNotes.add(id);
      if (connection.get() === "lost") reconnections.set(reconnections.get() + 1);
      connection.set("live");
    } else {
      this.stale.add(event.instanceId);
      if (noteTypes.includes(event.type)) this.staleNotes.add(event.instanceId);
    }
    if (event.type === "init" || (urgentTypes.includes(event.type) && !isRemote(event.instanceId))) {
      this.urgent = true;
      this.read().catch(this.fail);
    }
  }

  /** Reads never overlap, so an older answer cannot replace a newer one. */
  private async read(): Promise<void> {
    if (this.reading || connection.get() !== "live") return;
    this.reading = true;
    do {
      this.urgent = false;
      await this.readStale();
    } while (this.urgent);
    this.reading = false;
  }

  private async readStale(): Promise<void> {
    const known = live.get();
    const all = Date.now() - this.allReadAt > rereadAllMs || this.stale.size > maxNamed;
    const [ids, noted] = [drain(this.stale), drain(this.staleNotes, maxNoted)];
    if (!known || (!all && !ids.length && !noted.length)) return;
    if (all) this.allReadAt = Date.now();

    const named = all ? "" : ids.join();
    const [fresh, summary, freshNotes] = await Promise.all([
      all || named ? this.get<Instance[]>(url("/api/instances", { dialect: "amp", instance: named })) : [],
      this.get<Summary>("/api/summary?dialect=amp"),
      Promise.all(noted.map(async (id) => [id, await this.notesOf(id)] as const)),
    ]);
    const instances = all ? fresh : replace(known.instances, ids, fresh);
    const notes = new Map([...known.notes, ...freshNotes]);
    live.set({ instances, summary, notes: new Map(instances.map(({ id }) => [id, notes.get(id) ?? []])) });
  }

  private async notesOf(id: string): Promise<Note[]> {
    const query = { dialect: "amp", type: noteTypes.join(), limit: maxNotes };
    try {
      return await this.get<Note[]>(url(`/api/instances/${encodeURIComponent(id)}/events`, query));
    } catch (error) {
      if (error instanceof ApiError && (error.status === 404 || error.status === 409)) return []; // It has gone.
      throw error;
    }
  }

  private get<T>(path: string): Promise<T> {
    return get<T>(path, AbortSignal.any([this.abort.signal, AbortSignal.timeout(patienceMs)]));
  }
}

function base64Url(text: string): string {
  return btoa(text).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

const isRemote = (id: string) => live.get()?.instances.some((instance) => instance.id === id && instance.host);

function drain(set: Set<string>, most = set.size): string[] {
  const values = [...set].slice(0, most);
  for (const value of values) set.delete(value);
  return values;
}

/** Keeps the order of discovery. An instance that was asked for and not returned has gone. */
function replace(known: Instance[], asked: string[], fresh: Instance[]): Instance[] {
  const byId = new Map([...known, ...fresh].map((instance) => [instance.id, instance]));
  return [...byId.values()].filter((instance) => !asked.includes(instance.id) || fresh.includes(instance));
}

let feed: Feed | undefined;
let retry: ReturnType<typeof setTimeout> | undefined;
let failures = 0;

/** Opens the feed anew, and goes on trying for as long as the page is open. */
export function connect(): void {
  clearTimeout(retry);
  feed?.end();
  feed = new Feed((error) => {
    feed?.end();
    failures = connection.get() === "live" ? 0 : failures + 1;
    connection.set(error instanceof ApiError && error.status === 401 ? "locked" : "lost");
    if (connection.get() === "locked") live.set(undefined);
    retry = setTimeout(connect, Math.min(250 * 2 ** failures, longestRetryMs));
  });
  feed.open().catch(feed.fail);
}
