import { useRoute } from "../app/router";
import { Browse } from "./Browse";
import { Compare } from "./Compare";
import { Import } from "./Import";
import { SessionPage } from "./SessionPage";
import "./sessions.css";

/** Every address under #/sessions. Any text can be a session's id, so the other views are named by a parameter. */
export function SessionsView() {
  const { path, query } = useRoute();
  const [, id, tab = "conversation"] = path;
  if (id) return <SessionPage key={id} id={id} tab={tab} />;
  if (query.get("view") === "compare") return <Compare />;
  return query.get("view") === "import" ? <Import /> : <Browse />;
}
