import type { Hit } from "./types";

/** A run of text, and whether it is what was searched for. */
export interface Run {
  text: string;
  match: boolean;
}

/** Splits a hit's snippet at its matches, which the API counts in code points. */
export function snippetRuns({ snippet, matches }: Pick<Hit, "snippet" | "matches">): Run[] {
  const points = Array.from(snippet);
  const runs: Run[] = [];
  let done = 0;
  for (const { start, end } of matches) {
    const from = Math.max(start, done);
    runs.push(
      { text: points.slice(done, from).join(""), match: false },
      { text: points.slice(from, end).join(""), match: true },
    );
    done = Math.max(end, done);
  }
  return [...runs, { text: points.slice(done).join(""), match: false }].filter((run) => run.text);
}

/** The words and quoted phrases of a search. */
export function termsOf(query: string): string[] {
  return Array.from(query.matchAll(/"([^"]+)"|\S+/g), ([word, phrase]) => phrase ?? word.replace(/(?<=.)\*$/, ""));
}

/** Splits a text wherever it has one of the terms, whatever their case. */
export function termRuns(text: string, terms: readonly string[]): Run[] {
  if (terms.length === 0) return [{ text, match: false }];
  const anyTerm = terms.map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  return text.split(new RegExp(`(${anyTerm})`, "iu")).map((part, i) => ({ text: part, match: i % 2 === 1 }));
}
