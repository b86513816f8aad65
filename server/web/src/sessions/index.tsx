import { Page } from "../ui";

/** Every address under #/sessions. */
export function SessionsView() {
  return <Page title="Sessions" />;
}
