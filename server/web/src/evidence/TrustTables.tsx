import { Card, Cost, formatClock, formatCount, plural, Text, Tokens, Unknown } from "../ui";
import { sentence, spaced } from "./eventText";
import { BasisMark, EventsLink, LevelBadge, LongTable } from "./parts";
import type { Cited, Credential, HiddenCall, Outbound, Sight } from "./types";

const contacts: Record<Outbound["contact"], string> = {
  contacted: "A connection reached it",
  requested: "A tool was given its URL, which proves no connection",
  named: "Its URL only stands in a command or an artifact",
  blocked: "The connection failed or was stopped",
  loopback: "It is on the agent's machine",
};

const sizes = ["byte", "kilobyte", "megabyte", "gigabyte"];

function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), sizes.length - 1);
  const unitDisplay = power ? "short" : "long";
  return (bytes / 1000 ** power).toLocaleString("en-US", {
    style: "unit",
    unit: sizes[power],
    unitDisplay,
    maximumSignificantDigits: 3,
  });
}

/** The API has 0 for a size that nobody measured. */
const Bytes = ({ count }: { count: number }) =>
  count > 0 ? formatBytes(count) : <Unknown why="No size was measured" />;

const orUnknown = (text?: string) => (text && text !== "unknown" ? <Text>{text}</Text> : <Unknown />);

/** How a statement is known, and the way to its events. */
export function Source({ about, of }: { about: string; of: Cited }) {
  return (
    <div class="statement-source">
      <BasisMark basis={of.basis} />
      <EventsLink about={about} ids={of.event_ids} total={of.event_count} />
    </div>
  );
}

export function OutboundMatrix({ rows, network }: { rows: Outbound[]; network: Sight }) {
  const nothing =
    network.basis === "none"
      ? "amp saw none of this session's traffic, so it cannot tell. Coverage, below, says how to see it."
      : "Nothing in the traffic that amp could see.";
  return (
    <Card title="Outbound" subtitle="What left the machine" flush>
      {rows.length === 0 ? (
        <p class="nothing">{nothing}</p>
      ) : (
        <LongTable
          label="Outbound endpoints"
          rows={rows.toSorted((a, b) => b.points - a.points)}
          columns={[
            { header: "Endpoint", cell: (row) => <Endpoint {...row} /> },
            {
              header: "Risk",
              cell: (row) => (
                <>
                  <LevelBadge level={row.risk_level} />
                  <div class="muted small unbroken">{row.points ? `+${row.points} points` : "adds no points"}</div>
                </>
              ),
            },
            {
              header: "Contact",
              cell: (row) => (
                <>
                  <span title={contacts[row.contact]}>{sentence(row.contact)}</span>
                  {row.requests > 0 && <div class="muted small unbroken">{plural(row.requests, "request")}</div>}
                </>
              ),
            },
            {
              header: "Data",
              cell: (row) => (
                <>
                  {orUnknown(spaced(row.data_classes.join(", ")))}
                  {row.content_visibility !== "unknown" && (
                    <div class="muted small">
                      <Text>{`Content: ${spaced(row.content_visibility)}`}</Text>
                    </div>
                  )}
                </>
              ),
            },
            { header: "Sent", numeric: true, cell: (row) => <Bytes count={row.bytes_out} /> },
            { header: "Received", numeric: true, cell: (row) => <Bytes count={row.bytes_in} /> },
            { header: "Basis", cell: (row) => <Source about={row.endpoint} of={row} /> },
          ]}
        />
      )}
    </Card>
  );
}

function Endpoint({ endpoint, endpoint_type, asked_for, paths = [] }: Outbound) {
  const type = endpoint_type === "model_api" ? "Model API" : sentence(endpoint_type);
  return (
    <div class="endpoint">
      <Text class="mono">{endpoint}</Text>
      <div class="muted small">
        {endpoint_type === "unknown" ? <Unknown>unknown type</Unknown> : type}
        {asked_for && <Text>{`, in place of ${asked_for.join(", ")}`}</Text>}
      </div>
      {paths.length > 0 && (
        <details class="small">
          <summary class="muted">{plural(paths.length, "path")}</summary>
          {paths.map((path) => (
            <div key={path}>
              <Text>{path}</Text>
            </div>
          ))}
        </details>
      )}
    </div>
  );
}

export function HiddenCalls({ calls }: { calls: HiddenCall[] }) {
  return (
    <Card title="Hidden model calls" subtitle={`${formatCount(calls.length)} that the transcript leaves out`} flush>
      <LongTable
        label="Hidden model calls"
        rows={calls}
        columns={[
          { header: "Purpose", cell: (call) => orUnknown(spaced(call.purpose)) },
          { header: "Model", cell: (call) => orUnknown(call.model) },
          { header: "Host", cell: (call) => orUnknown(call.endpoint) },
          { header: "Time", numeric: true, cell: (call) => formatClock(call.ts) },
          { header: "Tokens", numeric: true, cell: (call) => <Tokens count={call.total_tokens} /> },
          { header: "Cost", numeric: true, cell: (call) => <Cost of={{ costUsd: call.estimated_cost_usd }} /> },
          { header: "Basis", cell: (call) => <Source about="A hidden model call" of={call} /> },
        ]}
      />
    </Card>
  );
}

export function Credentials({ sent }: { sent: Credential[] }) {
  const places: Record<string, string> = { header: "A header, to sign in", body: "The conversation" };
  return (
    <Card title="Credentials sent" subtitle="amp keeps the kind, and never the value" flush>
      <LongTable
        label="Credentials sent"
        rows={sent}
        columns={[
          { header: "Kind", cell: (one) => orUnknown(spaced(one.credential_kind)) },
          { header: "To", cell: (one) => orUnknown(one.endpoint) },
          { header: "In", cell: (one) => orUnknown(Object.hasOwn(places, one.in) ? places[one.in] : one.in) },
          { header: "Basis", cell: (one) => <Source about={`Credentials sent to ${one.endpoint}`} of={one} /> },
        ]}
      />
    </Card>
  );
}
