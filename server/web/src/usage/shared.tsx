import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Button, type Column, formatCount, Meter, Table, type Tone } from "../ui";

const firstRows = 12;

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
