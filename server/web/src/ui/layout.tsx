import { type ComponentChildren, Fragment } from "preact";
import { Icon, type IconName } from "./Icon";

export type Tone = "neutral" | "accent" | "ok" | "warn" | "danger";

interface Parent {
  children?: ComponentChildren;
}

interface Titled extends Parent {
  title?: ComponentChildren;
  subtitle?: ComponentChildren;
  actions?: ComponentChildren;
}

/** A view's frame, with its one h1. The children stack. */
export function Page({ title, subtitle, actions, children }: Titled) {
  return (
    <div class="stack">
      <div class="page-head">
        <div>
          <h1>{title}</h1>
          {subtitle && <div class="muted">{subtitle}</div>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

/** A surface, with an h2 if it has a title. `flush` drops the padding, for a table or a list. */
export function Card({ title, subtitle, actions, flush, children }: Titled & { flush?: boolean }) {
  return (
    <section class="card">
      {title && (
        <div class="card-head">
          <div>
            <h2>{title}</h2>
            {subtitle && <div class="muted small">{subtitle}</div>}
          </div>
          {actions && <div class="row">{actions}</div>}
        </div>
      )}
      <div class={flush ? "card-body flush" : "card-body"}>{children}</div>
    </section>
  );
}

export function Stats({ children }: Parent) {
  return <dl class="stats">{children}</dl>;
}

/** One figure of a `Stats`. */
export function Stat({ label, hint, children }: Parent & { label: string; hint?: ComponentChildren }) {
  return (
    <div class="card stat">
      <dt>{label}</dt>
      <dd class="stat-value">{children}</dd>
      {hint && <dd class="stat-hint">{hint}</dd>}
    </div>
  );
}

/** Names beside values. An undefined value drops its row. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  const rows = Object.entries(of).filter(([, value]) => value !== undefined);
  return (
    <dl class="facts">
      {rows.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function Badge({
  tone = "neutral",
  icon,
  title,
  children,
}: Parent & { tone?: Tone; icon?: IconName; title?: string }) {
  return (
    <span class={`badge tone-${tone}`} title={title}>
      {icon && <Icon name={icon} />}
      {children}
    </span>
  );
}

export function Notice({ tone = "neutral", children }: Parent & { tone?: Tone }) {
  return (
    <div class={`notice tone-${tone}`} role={tone === "danger" ? "alert" : "status"}>
      {children}
    </div>
  );
}

/** A bar filled to a fraction. It is a decoration: put the figure beside it. */
export function Meter({ value, tone = "accent" }: { value: number; tone?: Tone }) {
  const width = `${Math.min(1, Math.max(0, value)) * 100}%`;
  return (
    <span class={`meter tone-${tone}`} aria-hidden="true">
      <span style={{ width }} />
    </span>
  );
}

/** Links to the parts of a view. */
export function Tabs({
  label,
  current,
  tabs,
}: {
  label: string;
  current: string;
  tabs: { id: string; label: ComponentChildren; href: string }[];
}) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a key={tab.id} href={tab.href} aria-current={tab.id === current ? "page" : undefined}>
          {tab.label}
        </a>
      ))}
    </nav>
  );
}
