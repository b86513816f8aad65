import { Card, formatDateTime, formatElapsed, Meter, Text, Time, Unknown, useNow } from "../ui";
import { fillTone } from "./parts";
import type { Quota, QuotaWindow } from "./types";

export function Quotas({ quotas }: { quotas: Quota[] }) {
  return (
    <Card title="Quota">
      <div class="stack">
        {quotas.map(({ provider, plan, windows, readAt }) => (
          <div key={provider} class="stack tight">
            <div class="live-split">
              <h3>
                <Text>{plan ? `${provider} · ${plan}` : provider}</Text>
              </h3>
              <span class="muted small">
                read <Time at={readAt} />
              </span>
            </div>
            {windows.map((window) => (
              <Window key={window.windowMinutes} {...window} />
            ))}
          </div>
        ))}
      </div>
    </Card>
  );
}

function Window({ windowMinutes, usedPercent, resetsAt }: QuotaWindow) {
  const now = useNow(1000);
  const over = resetsAt !== undefined && resetsAt <= now;
  return (
    <div class="live-window">
      <div class="live-split">
        <span>{windowName(windowMinutes)}</span>
        {over ? (
          <Unknown why="The window has reset since it was read" />
        ) : (
          <span class="num">{Math.round(usedPercent)}% used</span>
        )}
      </div>
      {!over && <Meter value={usedPercent / 100} tone={fillTone(usedPercent)} />}
      {resetsAt !== undefined && (
        <span class="muted small">
          {over ? "Reset" : `Resets in ${formatElapsed(resetsAt - now)}`} · {formatDateTime(resetsAt)}
        </span>
      )}
    </div>
  );
}

function windowName(minutes: number): string {
  if (minutes === 10_080) return "Weekly";
  if (minutes % 1440 === 0) return `${minutes / 1440}-day`;
  return minutes % 60 === 0 ? `${minutes / 60}-hour` : `${minutes}-minute`;
}
