const ring = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const paths = {
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  back: "m14 6-6 6 6 6",
  check: "m5 13 4.5 4.5L19 7",
  chevron: "m10 6 6 6-6 6",
  circle: ring,
  clock: `${ring}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  dots: "M5 12h1M11.5 12h1M18 12h1",
  download: "M12 4v11m-5-4 5 5 5-5M5 20h14",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  loop: "M20 12a8 8 0 1 1-2.5-5.8L20 9m0-5v5h-5",
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5",
  pause: "M9 5v14M15 5v14",
  play: "M7 5v14l12-7z",
  pulse: "M3 12h4l3-7 4 14 3-7h4",
  question: `${ring}M9.5 9.5a2.5 2.5 0 1 1 2.5 2.5v1.5M12 17v.1`,
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14m5 12 5 5",
  sun: "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8M12 2v2m0 16v2M2 12h2m16 0h2M5 5l1.5 1.5m11 11L19 19M5 19l1.5-1.5m11-11L19 5",
  terminal: "m5 7 5 5-5 5m8 1h6",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
};

export type IconName = keyof typeof paths;

/** A decoration: the text beside it carries the meaning. */
export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
