import { useState } from "preact/hooks";
import { Button } from "../ui";

export function CopyButton({ label, text }: { label: string; text: string }) {
  const [outcome, setOutcome] = useState("");
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      setOutcome("The browser refused. Select the text to copy it.");
    }
  };
  return (
    <>
      <Button icon="copy" onClick={copy} onBlur={() => setOutcome("")}>
        {label}
      </Button>
      <span class="muted small" role="status">
        {outcome}
      </span>
    </>
  );
}
