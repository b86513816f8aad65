import type { ComponentType } from "preact";
import type { Session } from "../api";

/** A tab of a session's page, at #/sessions/ID/TAB. */
export interface SessionTab {
  id: string;
  label: string;
  View: ComponentType<{ session: Session }>;
}

export const evidenceTabs: SessionTab[] = [];
