import { termRuns } from "./highlight";
import { Marked } from "./parts";

const FENCE = /^```.*$\n?/m;
const INLINE = /(`[^`\n]+`|\*\*[^*\n]+\*\*)/;

/** A model's text with its code and emphasis set apart. All other Markdown, links and images too, stays as written. */
export function Prose({ text, terms }: { text: string; terms: string[] }) {
  const mark = (part: string) => <Marked runs={termRuns(part, terms)} />;
  const inline = (part: string, index: number) => {
    if (index % 2 === 0) return part && mark(part);
    return part.startsWith("`") ? <code>{mark(part.slice(1, -1))}</code> : <strong>{mark(part.slice(2, -2))}</strong>;
  };
  return (
    <div class="prose">
      {text.split(FENCE).map((block, index) => {
        if (!block.trim()) return null;
        return index % 2 ? (
          <pre>{mark(block.trimEnd())}</pre>
        ) : (
          <p dir="auto">{block.trim().split(INLINE).map(inline)}</p>
        );
      })}
    </div>
  );
}
