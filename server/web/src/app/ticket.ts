import { post } from "../api";
import { createStore } from "../api/store";
import { token } from "../api/token";
import { navigate } from "./router";

/** Set when the link that opened the page could not sign it in. */
export const ticketRefused = createStore(false);

/** Takes the ticket of `amp open` out of the address, and exchanges it for the token. */
export async function redeemTicket(): Promise<void> {
  const ticket = /^#ticket=(.*)/.exec(location.hash)?.[1];
  if (ticket === undefined) return;
  navigate("#/live", { replace: true });
  try {
    token.set((await post<{ token: string }>("/api/tickets/redeem", { ticket })).token);
  } catch {
    ticketRefused.set(true);
  }
}
