const whole = new Intl.NumberFormat("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const dateTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

export const zone = dateTime.resolvedOptions().timeZone;

export const formatCount = (count: number) => whole.format(count);
export const formatTokens = (count: number) => compact.format(count);
export const formatDateTime = (at: number | string) => dateTime.format(new Date(at));
export const formatClock = (at: number | string) => clock.format(new Date(at));
export const formatCost = (usd: number) => (usd > 0 && usd < 0.005 ? "<$0.01" : dollars.format(usd));
export const plural = (count: number, noun: string) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Takes a fraction: 0.5 is "50%". */
export const formatPercent = (share: number) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);

/** A measured span: "340ms", "2.5s", "3m 20s". */
export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)}ms`;
  return ms < 10_000 ? `${(ms / 1000).toFixed(1)}s` : formatElapsed(ms);
}

/** A span in its two largest units, down to seconds. */
export function formatElapsed(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

export const formatAgo = (ms: number) => (ms < 60_000 ? "just now" : `${formatElapsed(ms).split(" ")[0]} ago`);

/** The last element of a folder's path. */
export const baseName = (path: string) => path.split(/[\\/]/).findLast(Boolean) ?? path;

/** Replaces control characters and bidi overrides with a visible mark, one for one, so that offsets still hold. */
export const visible = (text: string) => text.replace(/(?![\t\n\r])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
