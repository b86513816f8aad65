import { useEffect, useMemo, useState } from "preact/hooks";
import type { Session } from "../api";
import { setQuery, useRoute } from "../app/router";
import { Button, formatCount, Loaded, Notice, Segmented, Text } from "../ui";
import { Conversation } from "./Conversation";
import { termsOf } from "./highlight";
import { MAX_RECORDS, type Steps, useSteps } from "./load";
import { QueryField } from "./parts";
import { failed, mentions, type Step } from "./steps";
import { useTarget } from "./target";
import { Waterfall } from "./Waterfall";
import "./records.css";

/** What the conversation and the waterfall draw from. */
export interface StepsView {
  session: Session;
  steps: Step[];
  /** Whether a step passes the filters. */
  keep(step: Step): boolean;
  target: Step | undefined;
  /** The words to mark. */
  terms: string[];
  isOpen(step: Step): boolean;
  toggle(step: Step): void;
}

const isMessage = (step: Step) => step.kind === "prompt" || step.kind === "reply";

const shows = [
  { value: "", label: "All", keep: () => true },
  { value: "messages", label: "Messages", keep: isMessage },
  { value: "tools", label: "Tools", keep: (step: Step) => step.kind === "tool_call" },
  { value: "failures", label: "Failures", keep: (step: Step) => step.kind !== "subagent" && failed(step.record) },
];

/** The two tabs that show a session's records, which are read once for both. */
export function Records({ session, waterfall }: { session: Session; waterfall: boolean }) {
  return (
    <Loaded resource={useSteps(session)}>
      {(data) => <Filtered session={session} waterfall={waterfall} {...data} />}
    </Loaded>
  );
}

function WhyNoText({ session: { host }, steps }: { session: Session; steps: Step[] }) {
  const messages = useMemo(() => steps.filter(isMessage), [steps]);
  if (messages.length === 0 || messages.some((step) => step.record.text)) return null;
  return (
    <Notice>
      This session's text is not here.{" "}
      {host && (
        <>
          <Text>{host}</Text> sends it only if its <code>forward.text</code> is set.{" "}
        </>
      )}
      <code>privacy.store</code> decides what is kept.
    </Notice>
  );
}

function Filtered({ session, waterfall, steps, progress, cut }: Steps & { session: Session; waterfall: boolean }) {
  const { query } = useRoute();
  const options = waterfall ? shows.filter((each) => each.value !== "messages") : shows;
  const show = options.find((each) => each.value === query.get("show"));
  const find = (query.get("find") ?? "").trim().toLowerCase();
  const { target, missing } = useTarget(session, steps, progress === undefined);

  const [open, setOpen] = useState<Record<string, boolean>>({});
  const isOpen = (step: Step) => open[step.key] ?? step === target;
  useEffect(() => {
    if (target) setOpen((was) => ({ ...was, [target.key]: true }));
  }, [target?.key]);

  // The list reveals the row. The match may lie far down in it, and on a phone the list begins below the fold.
  useEffect(() => {
    const row = document.querySelector(".step-list [aria-current]");
    (row?.querySelector("mark") ?? row)?.scrollIntoView({ block: "nearest" });
  }, [target?.key, waterfall]);

  const keep = useMemo(
    () => (step: Step) => (show?.keep(step) ?? true) && (!find || mentions(step, find)),
    [show, find],
  );
  const view: StepsView = {
    session,
    steps,
    keep,
    target,
    terms: find ? [find] : termsOf(query.get("q") ?? ""),
    isOpen,
    toggle: (step) => setOpen({ ...open, [step.key]: !isOpen(step) }),
  };
  return (
    <>
      <div class="toolbar">
        <QueryField label="Find in this session" name="find" placeholder="Any text, tools' output too" />
        <Segmented
          label="Show"
          value={show?.value ?? ""}
          options={options}
          onChange={(value) => setQuery({ show: value })}
        />
        <Button onClick={() => document.querySelector(".step-list")?.scrollTo(0, 1e9)}>Go to the end</Button>
      </div>
      {session.countsOnly && (
        <Notice>Only model calls are stored: the transcript was gone before amp read its text.</Notice>
      )}
      <WhyNoText session={session} steps={steps} />
      {missing && (
        <Notice tone="warn">
          The record in this address is no step of the session. The Events tab lists every event.
        </Notice>
      )}
      {cut && (
        <Notice tone="warn">These are the first {formatCount(MAX_RECORDS)} records. Download Records for all.</Notice>
      )}
      {waterfall ? <Waterfall {...view} /> : <Conversation {...view} />}
      {progress !== undefined && <Notice>Reading the rest: {formatCount(progress)} records so far.</Notice>}
    </>
  );
}
