import { ApiError, post } from "../api";

/** The most that the routes take in one request. */
const MAX_MIB = 128;

interface Reply {
  session_id?: string;
  sessions?: { session_id: string }[];
  inserted: number;
  skipped_duplicates?: number;
  merge_strategy?: string;
  guidance?: string;
  bad_line_count?: number;
  bad_lines?: { line: number; error: string }[];
}

/** What became of one log. */
export interface Imported {
  name: string;
  session?: string;
  reply?: Reply;
  error?: Error;
}

/** Unlike `file.text()`, this obeys the byte order mark of a file that PowerShell saved. */
function textOf(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });
}

/** Adds a log to history. A failure is part of the result. */
export async function importLog(file: File, adapter: string, mergeInto: string): Promise<Imported> {
  const { name } = file;
  try {
    if (file.size > MAX_MIB << 20) throw new Error(`It is over the limit of ${MAX_MIB} MiB.`);
    const raw = await textOf(file);
    const reply = await post<Reply>("/api/ingest", { raw, adapter, merge_session_id: mergeInto || undefined }).catch(
      (error) => {
        const canonical = error instanceof ApiError && error.code === "canonical_log";
        if (!canonical) throw error;
        if (mergeInto) throw new Error("An audit log is a session of its own. Import it with no session to join.");
        return post<Reply>("/api/import/mcp", { files: [{ name, content: raw }] });
      },
    );
    return { name, reply, session: reply.session_id ?? reply.sessions?.[0]?.session_id };
  } catch (error) {
    return { name, error: error as Error };
  }
}
