import { createStore } from "./store";

const key = "amp.token";

/** The owner's token, a project's key, or "". It is kept for this origin alone: a cookie would go to every port. */
export const token = createStore(localStorage.getItem(key) ?? "");

token.subscribe(() => (token.get() ? localStorage.setItem(key, token.get()) : localStorage.removeItem(key)));
addEventListener("storage", () => token.set(localStorage.getItem(key) ?? ""));
