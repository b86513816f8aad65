import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Resource, useResource } from "../api";
import { Button, type Column, formatCount, Meter, Table, type Tone } from "../ui";

const refreshMs = 30_000;
const firstRows = 12;

/** A resource that keeps up to date while the page is in view. */
export function useFresh<T>(path: string | null): Resource<T> {
  const resource = useResource<T>(path);
  const { loading, reload } = resource;
  useEffect(() => {
    if (loading) return;
    const refresh = () => document.hidden || reload();
    const timer = setInterval(refresh, refreshMs);
    document.addEventListener("visibilitychange", refresh);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [loading]);
  return resource;
}

/** The option that an address names, or else the default. */
export function chosen<Option extends { value: string }>(
  options: readonly Option[],
  value: string | null,
  byDefault: Option,
): Option {
  return options.find((option) => option.value === value) ?? byDefault;
}

/** A figure with a bar beside it. */
export function Gauge({ value, tone, children }: { value: number; tone?: Tone; children: ComponentChildren }) {
  return (
    <span class="usage-gauge">
      <Meter value={value} tone={tone} />
      <span class="num">{children}</span>
    </span>
  );
}

/** A table that shows its first rows until it is asked for all. */
export function ShortTable<Row>({ label, columns, rows }: { label: string; columns: Column<Row>[]; rows: Row[] }) {
  const [whole, setWhole] = useState(false);
  return (
    <>
      <Table label={label} columns={columns} rows={whole ? rows : rows.slice(0, firstRows)} />
      {rows.length > firstRows && (
        <div class="usage-foot">
          <Button variant="quiet" onClick={() => setWhole(!whole)}>
            {whole ? "Show fewer" : `Show all ${formatCount(rows.length)}`}
          </Button>
        </div>
      )}
    </>
  );
}
