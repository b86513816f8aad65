import type { ComponentType } from "preact";
import type { Session } from "../api";
import { EventsTab } from "./EventsTab";
import { FollowUpsTab } from "./FollowUpsTab";
import { SubagentsTab } from "./SubagentsTab";
import { TokensTab } from "./TokensTab";
import { TrustTab } from "./TrustTab";
import "./evidence.css";
import "./graphs.css";

/** A tab of a session's page, at #/sessions/ID/TAB. */
export interface SessionTab {
  id: string;
  label: string;
  View: ComponentType<{ session: Session }>;
}

export const evidenceTabs: SessionTab[] = [
  { id: "tokens", label: "Tokens", View: TokensTab },
  { id: "subagents", label: "Subagents", View: SubagentsTab },
  { id: "trust", label: "Trust", View: TrustTab },
  { id: "events", label: "Events", View: EventsTab },
  { id: "follow-ups", label: "Follow-ups", View: FollowUpsTab },
];
