import type { Page } from "@playwright/test";
import type { Amp } from "./amp";
import { manyTurns, transcript } from "./transcript";

/** Stores a session of 2,000 turns and 20,000 records. */
export async function addLongSession(amp: Amp, id: string): Promise<void> {
  await amp.api("/api/ingest", { raw: transcript(id, manyTurns(2000)) });
}

/** Answers the list's route with numbered copies of one of amp's sessions, in pages of the size that is asked for. */
export async function listManySessions(page: Page, amp: Amp, count: number): Promise<void> {
  const [model] = (await amp.api<{ sessions: object[] }>("/api/history/sessions?limit=1")).sessions;
  await page.route(/\/api\/history\/sessions\?/, (route) => {
    const query = new URL(route.request().url()).searchParams;
    const from = Number(query.get("cursor"));
    const end = Math.min(count, from + Number(query.get("limit")));
    const numbers = Array.from({ length: end - from }, (_, i) => from + i + 1);
    const sessions = numbers.map((number) => ({ ...model, uuid: `copy-${number}`, title: `Task ${number}` }));
    return route.fulfill({ json: { sessions, next: end < count ? String(end) : undefined } });
  });
}

/** Scrolls a list to its end until the text is on the page. */
export async function scrollUntil(page: Page, text: string): Promise<void> {
  await page.waitForFunction((text) => {
    document.querySelector(".virtual-list")?.scrollTo(0, 1e9);
    return document.body.textContent?.includes(text);
  }, text);
}
