import { post, type Session, saveFile, useLoader } from "../api";
import { setQuery, useRoute } from "../app/router";
import { Badge, Button, Card, Empty, formatPercent, Guessed, Loaded, Meter, Segmented, Select, Text } from "../ui";
import { CopyButton } from "./CopyButton";
import { sentence } from "./eventText";
import { EventsLink, useFirst } from "./parts";
import type { FollowUp, FollowUpArtifact } from "./types";

/** Each setting's values, the default first. */
const settings = {
  mode: { session: "The whole session", per_intent: "Each prompt" },
  focus: {
    risk: "Risk",
    verification_gap: "Failed checks",
    hotspot: "Hotspots",
    rework_pattern: "Rework",
    efficiency: "Efficiency",
  },
  strictness: { soft: "Warn", advisory: "Recommend", hard: "Stop and ask" },
};

const labels: Record<string, string> = { mode: "A draft for", focus: "Focus", strictness: "Strictness" };

const formats = [
  { value: "", label: "Skill" },
  { value: "rule", label: "Rule" },
];

export function FollowUpsTab({ session }: { session: Session }) {
  const { query } = useRoute();
  const choices = Object.entries(settings).map(([name, values]) => {
    const options = Object.entries(values).map(([value, label]) => ({ value, label }));
    const chosen = options.find(({ value }) => value === query.get(name)) ?? options[0];
    return { name, options, value: chosen?.value ?? "" };
  });
  const body = { session_id: session.uuid, ...Object.fromEntries(choices.map(({ name, value }) => [name, value])) };
  const resource = useLoader(JSON.stringify(body), (signal) => post<FollowUp>("/api/followup/generate", body, signal));
  const format = query.get("format") === "rule" ? "rule" : "";
  return (
    <div class="stack">
      <div class="toolbar">
        {choices.map(({ name, ...choice }) => (
          <Select
            key={name}
            label={labels[name] ?? name}
            {...choice}
            onChange={(value) => setQuery({ [name]: value })}
          />
        ))}
        <Segmented label="Format" value={format} options={formats} onChange={(format) => setQuery({ format })} />
      </div>
      <p class="muted">
        Drafts for doing better next time. amp neither stores nor enforces them. They quote the session, so read one
        before you install it.
      </p>
      <Loaded resource={resource}>
        {({ artifacts }) => <Drafts artifacts={artifacts} asRule={format === "rule"} />}
      </Loaded>
    </div>
  );
}

function Drafts({ artifacts, asRule }: { artifacts: FollowUpArtifact[]; asRule: boolean }) {
  const [shown, more] = useFirst(artifacts, 5);
  if (shown.length === 0)
    return <Empty title="Nothing to follow up">Come back once the agent has worked on a prompt.</Empty>;
  return (
    <>
      {shown.map((artifact) => (
        <Draft key={artifact.intent_id} artifact={artifact} asRule={asRule} />
      ))}
      {more}
    </>
  );
}

function Draft({ artifact, asRule }: { artifact: FollowUpArtifact; asRule: boolean }) {
  const { features, rule_template_id: template } = artifact;
  const [file, text] = asRule
    ? [`${template}.json`, `${JSON.stringify(artifact.rule_spec, null, 2)}\n`]
    : ["SKILL.md", artifact.skill_draft];
  const scores = {
    Risk: features.risk_score,
    Waste: features.efficiency_waste_score,
    Stability: features.stability_score,
  };
  const reasons = Map.groupBy(artifact.evidence_refs, ({ reason, file }) => (file ? `${reason} (${file})` : reason));
  const confidence = (
    <>
      {artifact.insufficient_evidence && <Badge tone="warn">Too little evidence</Badge>}
      <span class="muted small">
        Confidence{" "}
        <Guessed why="From fixed weights, not measured against outcomes">{formatPercent(artifact.confidence)}</Guessed>
      </span>
    </>
  );
  return (
    <Card title={sentence(template)} subtitle={<Text class="wrap">{artifact.intent_title}</Text>} actions={confidence}>
      <div class="draft">
        <div class="stack">
          <ul class="plain draft-scores" aria-label="Scores out of 100">
            {Object.entries(scores).map(([name, score]) => (
              <li key={name}>
                {name} <Meter value={score / 100} /> <span class="num">{score}</span>
              </li>
            ))}
          </ul>
          {reasons.size > 0 && (
            <div>
              <h3>Evidence</h3>
              <ul class="reasons">
                {[...reasons].map(([reason, refs]) => (
                  <li key={reason}>
                    <Text>{reason}</Text>{" "}
                    <EventsLink about={reason} ids={[...new Set(refs.map((ref) => ref.event_id))]} />
                  </li>
                ))}
              </ul>
            </div>
          )}
        </div>
        <div class="stack tight">
          <div class="row">
            <Button icon="download" onClick={() => saveFile(file, text)}>
              Download
            </Button>
            <CopyButton label="Copy" text={text} />
            <span class="mono muted draft-file">{file}</span>
          </div>
          <pre class="code-block">
            <Text>{text}</Text>
          </pre>
        </div>
      </div>
    </Card>
  );
}
