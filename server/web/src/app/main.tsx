import "../ui/tokens.css";
import "../ui/base.css";
import "../ui/ui.css";
import "./app.css";
import { render } from "preact";
import { token } from "../api/token";
import { connect } from "../live/feed";
import { App } from "./App";
import { redeemTicket } from "./ticket";

await redeemTicket();
addEventListener("hashchange", redeemTicket);
token.subscribe(connect);
connect();
render(<App />, document.getElementById("app") as HTMLElement);
