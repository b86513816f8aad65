import "../ui/tokens.css";
import "../ui/base.css";
import "../ui/ui.css";
import "./app.css";
import { render } from "preact";
import { App } from "./App";

render(<App />, document.getElementById("app") as HTMLElement);
