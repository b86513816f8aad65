import type { Session } from "../api";
import { setQuery, useRoute } from "../app/router";
import { Badge, Card, Facts, formatCount, Loaded, Meter, Segmented, Text } from "../ui";
import { useFollowedAudit } from "./audit";
import { EvidenceGraphView } from "./EvidenceGraphView";
import { sentence } from "./eventText";
import { BasisMark, bases, LevelBadge, levelTones, useFirst } from "./parts";
import { Credentials, HiddenCalls, OutboundMatrix, Source } from "./TrustTables";
import type { Basis, Finding, Mode, TrustView } from "./types";

const views = [
  { value: "", label: "Findings" },
  { value: "graph", label: "Evidence graph" },
];

const statuses = {
  pass: { tone: "ok", icon: "check" },
  fail: { tone: "danger", icon: "close" },
  unknown: { tone: "neutral", icon: "question" },
} as const;

export function TrustTab({ session }: { session: Session }) {
  const view = useRoute().query.get("view") === "graph" ? "graph" : "";
  return (
    <div class="stack">
      <div>
        <Segmented label="Trust View" value={view} options={views} onChange={(view) => setQuery({ view })} />
      </div>
      {view ? <EvidenceGraphView session={session} /> : <Trust session={session} />}
    </div>
  );
}

function Trust({ session }: { session: Session }) {
  return (
    <Loaded resource={useFollowedAudit<TrustView>(session, "/trust")}>
      {(trust) => (
        <>
          <div class="trust-top">
            <Exposure {...trust} />
            <Modes modes={trust.safety_modes} />
          </div>
          <OutboundMatrix rows={trust.outbound_matrix} network={trust.coverage.network} />
          <Findings title="Control surface" subtitle="What could steer the agent" findings={trust.control_surface} />
          <Findings
            title="Transparency"
            subtitle="What the model read out of sight"
            findings={trust.transparency_findings}
          />
          {trust.hidden_model_calls.length > 0 && <HiddenCalls calls={trust.hidden_model_calls} />}
          {trust.credentials_sent.length > 0 && <Credentials sent={trust.credentials_sent} />}
          <Coverage coverage={trust.coverage} />
          <Card title="How things are known">
            <dl class="basis-key">
              {Object.entries(bases).map(([basis, { meaning }]) => (
                <div key={basis}>
                  <dt>
                    <BasisMark basis={basis as Basis} />
                  </dt>
                  <dd class="small">{meaning}</dd>
                </div>
              ))}
            </dl>
          </Card>
        </>
      )}
    </Loaded>
  );
}

function Exposure({ summary: { score, verdict, reasons } }: TrustView) {
  return (
    <Card title="Exposure" subtitle="Not a measure of wrongdoing: any hosted model adds 28">
      <div class="stack tight">
        <div class="row">
          <span class="stat-value">{score}</span>
          <span class="muted">of 100</span>
          <LevelBadge level={verdict} />
        </div>
        <Meter value={score / 100} tone={levelTones[verdict]} />
        <ul class="reasons">
          {reasons.map((reason) => (
            <li key={reason}>
              <Text>{reason}</Text>
            </li>
          ))}
        </ul>
      </div>
    </Card>
  );
}

function Modes({ modes }: { modes: Mode[] }) {
  return (
    <Card title="Safety modes" subtitle="No evidence is not a pass" flush>
      <ul class="plain statements" aria-label="Safety modes">
        {modes.map((mode) => (
          <li key={mode.mode_id}>
            <Badge {...statuses[mode.status]}>{sentence(mode.status)}</Badge>
            <div>
              <strong>{mode.title}</strong>
              <p class="muted">
                <Text>{mode.summary}</Text>
              </p>
            </div>
            <Source about={mode.title} of={mode} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Findings({ title, subtitle, findings }: { title: string; subtitle: string; findings: Finding[] }) {
  const [shown, more] = useFirst(findings, 10);
  return (
    <Card title={title} subtitle={subtitle} flush>
      {findings.length === 0 && <p class="nothing">Nothing in what amp could see.</p>}
      <ul class="plain statements" aria-label={title}>
        {shown.map((finding) => (
          <li key={finding.id}>
            <LevelBadge level={finding.severity} />
            <div>
              <strong>
                <Text>{finding.title}</Text>
              </strong>
              {finding.points > 0 && <span class="muted small num"> +{finding.points} points</span>}
              <p class="muted">
                <Text>{finding.summary}</Text>
              </p>
              {finding.transparency_diff && <Excerpts {...finding.transparency_diff} />}
            </div>
            <Source about={finding.title} of={finding} />
          </li>
        ))}
      </ul>
      {more}
    </Card>
  );
}

function Excerpts({ before_excerpt, after_excerpt }: NonNullable<Finding["transparency_diff"]>) {
  const quote = (text?: string) => (text ? <Text class="mono">{text}</Text> : undefined);
  return <Facts of={{ Before: quote(before_excerpt), After: quote(after_excerpt) }} />;
}

function Coverage({ coverage }: Pick<TrustView, "coverage">) {
  const counted = ["observed", "forensic", "transcript", "self_reported"] as const;
  return (
    <Card title="Coverage" subtitle="What amp could not see, and how to see it" flush>
      <ul class="plain coverage" aria-label="Coverage">
        {(["network", "model_calls", "tools", "prompts"] as const).map((area) => {
          const sight = coverage[area];
          const counts = counted.filter((basis) => sight[basis] > 0);
          return (
            <li key={area}>
              <div>
                <h3>{sentence(area)}</h3>
                {counts.length === 0 && <BasisMark basis={sight.basis} />}
                {counts.map((basis) => (
                  <div key={basis}>
                    <BasisMark basis={basis} /> <span class="num small">{formatCount(sight[basis])}</span>
                  </div>
                ))}
              </div>
              <Facts of={{ "Not seen": sight.not_seen, "To see it": <Advice text={sight.how_to_see} /> }} />
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

/** amp's own advice has its commands in backticks. */
function Advice({ text }: { text: string }) {
  return <>{text.split("`").map((part, i) => (i % 2 ? <code key={part}>{part}</code> : part))}</>;
}
