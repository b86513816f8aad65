// Runs a page's script against a stand-in for the DOM, and prints the page
// whenever it changes. Usage: node browser.mjs SCRIPT URL
import { runInNewContext } from "node:vm";

// An element is sealed, so a script that writes markup to it shows no text.
class Element {
  children = [];
  className = "";
  textContent = "";
  dataset = {};
  style = { setProperty() {} };
  parent = null;
  constructor() { Object.seal(this); }
  append(child) { child.parent = this; this.children.push(child); }
  remove() { this.parent.children = this.parent.children.filter((child) => child !== this); }
  toString() { return [this.dataset.state, this.textContent, ...this.children.map(String)].filter(Boolean).join("|"); }
}

// Node.js 22 reports a refused connection as an error alone, and browsers also as a close.
class BrowserSocket extends WebSocket {
  set onclose(handler) {
    let closed = false;
    for (const type of ["error", "close"]) this.addEventListener(type, () => closed || ((closed = true), handler()));
  }
}

const page = { headline: new Element(), hint: new Element(), pets: new Element() };
runInNewContext(process.argv[2], {
  document: { getElementById: (id) => page[id], createElement: () => new Element() },
  location: new URL(process.argv[3]),
  WebSocket: BrowserSocket,
  URLSearchParams,
  setTimeout,
});

let shown;
setInterval(() => {
  const now = `${page.headline} [${page.pets}] ${page.hint}`.replaceAll("\n", "|");
  if (now !== shown) console.log((shown = now));
}, 5);
