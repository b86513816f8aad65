import type { Page } from "@playwright/test";
import { open, test } from "./harness";
import { addLongSession, listManySessions, scrollUntil } from "./largeHistory";

/** Scrolls the page's list by 120 pixels a frame, and times the frames. */
function scroll(page: Page) {
  return page.locator(".virtual-list").evaluate(async (list) => {
    const frame = () => new Promise<number>(requestAnimationFrame);
    list.scrollTop = list.scrollHeight / 2;
    await frame();
    const gaps: number[] = [];
    for (let last = await frame(); gaps.length < 200; ) {
      list.scrollTop += 120;
      const now = await frame();
      gaps.push(Math.round(now - last));
      last = now;
    }
    gaps.sort((a, b) => a - b);
    return { elements: list.querySelectorAll("*").length, "median ms": gaps[100], "p95 ms": gaps[190] };
  });
}

/** The baseline: as many rows of the same markup, all in the document. */
function makePlain(page: Page) {
  return page.locator(".virtual-list").evaluate((list) => {
    const rows = [...list.querySelectorAll("li")];
    const plain = document.createElement("ul");
    plain.className = "virtual-list-rows";
    const count = Number(rows[0]?.ariaSetSize);
    for (let i = 0; i < count; i++) plain.append(rows[i % rows.length]?.cloneNode(true) ?? "");
    const box = list.cloneNode();
    box.appendChild(plain);
    list.replaceWith(box);
  });
}

test("scrolling, beside a plain list", async ({ page, daemon }) => {
  await addLongSession(daemon, "long");
  await listManySessions(page, daemon, 10_000);
  const results: Record<string, object> = {};
  for (const [name, address, last] of [
    ["conversation", "/long/conversation", "Part 1999"],
    ["waterfall", "/long/waterfall", "Turn 2000"],
    ["sessions", "", "Task 10000"],
  ] as const) {
    await open(page, daemon, `#/sessions${address}`);
    await page.reload();
    await scrollUntil(page, last);
    results[name] = await scroll(page);
    await makePlain(page);
    results[`${name}, plain`] = await scroll(page);
  }
  console.table(results);
});
