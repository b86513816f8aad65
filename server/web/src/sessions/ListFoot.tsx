import type { ComponentChildren } from "preact";
import { Button, plural, Text } from "../ui";
import type { Pages } from "./load";

/** Tells how long a list is so far, and why it could not go on. */
export function ListFoot({
  pages,
  noun,
  children,
}: {
  pages: Pages<unknown>;
  noun: string;
  children?: ComponentChildren;
}) {
  const count = plural(pages.items.length, noun);
  return (
    <div class="list-foot">
      <span role="status">{pages.complete ? count : `The first ${count}. Scroll for more.`}</span>
      {pages.error && (
        <span class="row" role="alert">
          <Text>{pages.error.message}</Text>
          <Button onClick={pages.more}>Try again</Button>
        </span>
      )}
      {children}
    </div>
  );
}
