import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { RowOffsets } from "./rowOffsets";
import "./VirtualList.css";

/** How far beyond its edges the list is drawn, in pixels. */
const OVERSCAN = 400;

interface Props<T> {
  /** A new array lays out the whole list again, so memoise it. */
  items: readonly T[];
  /** Unique in the list, and the same for an item when others come or go. */
  itemKey: (item: T, index: number) => string;
  /** The height of a row in pixels until it has been drawn. Rows may differ, and may change. */
  estimate: number;
  /** The list's name for a screen reader. */
  label: string;
  /** The key of a row to bring into view: when it changes, or when the row arrives. */
  reveal?: string | undefined;
  /** Called when the last rows are drawn, to load more. */
  onEnd?: (() => void) | undefined;
  /** Set `--virtual-list-height` on this class for another greatest height. */
  class?: string;
  children: (item: T, index: number) => ComponentChildren;
}

/** A scrolling list that draws only the rows in view. A row's state is lost when it leaves, so keep that outside. */
export function VirtualList<T>({
  items,
  itemKey,
  estimate,
  label,
  reveal,
  onEnd,
  class: className,
  children,
}: Props<T>) {
  const scroller = useRef<HTMLElement>(null);
  const rows = useRef<HTMLUListElement>(null);
  const measured = useRef(new Map<string, number>()).current;
  const revealed = useRef<string | undefined>(undefined);
  const [view, setView] = useState({ top: 0, height: innerHeight });

  const keys = useMemo(() => items.map(itemKey), [items]);
  const offsets = useMemo(
    () => new RowOffsets(keys.length, (i) => measured.get(keys[i] ?? "") ?? estimate),
    [keys, measured, estimate],
  );
  const first = offsets.indexAt(view.top - OVERSCAN);
  const end = Math.min(items.length, offsets.indexAt(view.top + view.height + OVERSCAN) + 1);
  const hadFocus = scroller.current?.contains(document.activeElement);

  const redraw = () => {
    if (scroller.current) setView({ top: scroller.current.scrollTop, height: scroller.current.clientHeight });
  };

  // The browser's own glide aims at a place that moves as rows are measured.
  const jump = (event: KeyboardEvent) => {
    if (event.key !== "Home" && event.key !== "End") return;
    event.preventDefault();
    scroller.current?.scrollTo(0, event.key === "End" ? offsets.total : 0);
  };

  useLayoutEffect(() => {
    const box = scroller.current;
    const list = rows.current;
    if (!box?.clientWidth || !list?.parentElement) return;
    if (hadFocus && document.activeElement === document.body) box.focus({ preventScroll: true });

    const target = reveal === undefined || reveal === revealed.current ? -1 : keys.indexOf(reveal);
    const anchor = offsets.indexAt(box.scrollTop);
    const anchorTop = offsets.top(anchor);
    // Whoever jumps to the estimated end wants the real one.
    const jumpedToEnd =
      box.scrollTop > 0 && box.scrollTop + box.clientHeight >= offsets.total - 1 && !measured.has(keys.at(-1) ?? "");
    const heights = Array.from(list.children, (row) => row.getBoundingClientRect().height);
    for (const [i, height] of heights.entries()) measured.set(keys[first + i] ?? "", height);
    const moved = offsets.measure(first, heights);
    const top = jumpedToEnd ? offsets.total : box.scrollTop + offsets.top(anchor) - anchorTop;
    list.parentElement.style.height = `${offsets.total}px`;
    list.style.transform = `translateY(${offsets.top(first)}px)`;
    if (Math.abs(top - box.scrollTop) >= 1) box.scrollTop = top;

    if (reveal === undefined) revealed.current = undefined;
    if (target >= 0) {
      const inView = offsets.top(target + 1) > top && offsets.top(target) < top + box.clientHeight - estimate / 2;
      if (!inView) box.scrollTop = offsets.top(target) - box.clientHeight / 4;
      // Rows around the target may still be estimates, so it counts as shown only once it is drawn.
      if (target >= first && target < end) revealed.current = reveal;
    }
    if (moved || (target >= 0 && box.scrollTop !== view.top)) redraw();
  });

  useEffect(() => {
    let frame = 0;
    // Drawing inside the observer's callback would resize what it observes.
    const observer = new ResizeObserver(() => {
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(redraw);
    });
    for (const element of [scroller.current, rows.current]) if (element) observer.observe(element);
    return () => {
      observer.disconnect();
      cancelAnimationFrame(frame);
    };
  }, []);

  const atEnd = end === items.length;
  useEffect(() => {
    if (atEnd) onEnd?.();
  }, [atEnd, items]);

  return (
    <section
      ref={scroller}
      class={`virtual-list ${className ?? ""}`}
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
      tabIndex={0}
      onScroll={redraw}
      onKeyDown={jump}
    >
      <div>
        <ul ref={rows} class="virtual-list-rows">
          {items.slice(first, end).map((item, i) => (
            <li key={keys[first + i]} aria-posinset={first + i + 1} aria-setsize={items.length}>
              {children(item, first + i)}
            </li>
          ))}
        </ul>
      </div>
    </section>
  );
}
