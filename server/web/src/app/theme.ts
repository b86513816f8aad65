import { createStore } from "../api/store";

const key = "amp.theme";
const systemDark = matchMedia("(prefers-color-scheme: dark)");
const system = () => (systemDark.matches ? "dark" : "light");

/** "light" or "dark". A canvas calls `theme.use()` to be drawn again in the new colours. */
export const theme = createStore("");

function apply(): void {
  const chosen = localStorage.getItem(key) ?? system();
  document.documentElement.dataset.theme = chosen;
  theme.set(chosen);
}

/** Switches to the other theme. Choosing the system's own goes back to following the system. */
export function toggleTheme(): void {
  const next = theme.get() === "dark" ? "light" : "dark";
  if (next === system()) localStorage.removeItem(key);
  else localStorage.setItem(key, next);
  apply();
}

systemDark.addEventListener("change", apply);
apply();
