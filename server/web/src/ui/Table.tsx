import type { ComponentChildren } from "preact";

export interface Column<Row> {
  header: string;
  cell(row: Row): ComponentChildren;
  numeric?: boolean;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  rowKey?(row: Row): string;
}

/** A table that scrolls sideways by itself where it does not fit. */
export function Table<Row>({ label, columns, rows, rowKey }: Props<Row>) {
  const align = (column: Column<Row>) => (column.numeric ? "num" : undefined);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <section class="table-scroll" aria-label={label} tabIndex={0}>
      <table class="table">
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.header} scope="col" class={align(column)}>
                {column.header}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={rowKey?.(row) ?? index}>
              {columns.map((column) => (
                <td key={column.header} class={align(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
