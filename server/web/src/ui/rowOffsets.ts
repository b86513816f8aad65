/** Where each row of a list begins, from the heights that are measured and an estimate of the rest. */
export class RowOffsets {
  /** The top of each row, and last the bottom of the list. */
  private readonly tops: Float64Array;

  constructor(
    private readonly count: number,
    heightOf: (index: number) => number,
  ) {
    this.tops = new Float64Array(count + 1);
    for (let i = 0; i < count; i++) this.tops[i + 1] = this.top(i) + heightOf(i);
  }

  get total(): number {
    return this.top(this.count);
  }

  top(index: number): number {
    return this.tops[index] ?? 0;
  }

  /** The row that covers y, or the nearest one. */
  indexAt(y: number): number {
    let low = 0;
    let high = this.count - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.top(middle) <= y) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Sets the heights of the rows from first on, and reports whether any differed. */
  measure(first: number, heights: readonly number[]): boolean {
    const same = (height: number, i: number) => Math.abs(this.top(first + i + 1) - this.top(first + i) - height) < 0.1;
    if (heights.every(same)) return false;
    const end = first + heights.length;
    const oldEnd = this.top(end);
    for (const [i, height] of heights.entries()) this.tops[first + i + 1] = this.top(first + i) + height;
    const shift = this.top(end) - oldEnd;
    for (let i = end + 1; i <= this.count; i++) this.tops[i] = this.top(i) + shift;
    return true;
  }
}
