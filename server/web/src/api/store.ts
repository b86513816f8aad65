import { useLayoutEffect, useState } from "preact/hooks";

/** A value outside the component tree. `use` is a hook that renders again when the value changes. */
export function createStore<T>(initial: T) {
  let value = initial;
  const listeners = new Set<() => void>();
  const subscribe = (listener: () => void) => {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  };
  const useValue = () => {
    const [, show] = useState(value);
    useLayoutEffect(() => {
      show(value);
      return subscribe(() => show(value));
    }, []);
    return value;
  };
  const set = (next: T) => {
    if (next === value) return;
    value = next;
    for (const listener of listeners) listener();
  };
  return { get: () => value, set, subscribe, use: useValue };
}
