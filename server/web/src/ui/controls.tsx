import type { ComponentChildren, JSX } from "preact";
import { Icon, type IconName } from "./Icon";

type ButtonProps = JSX.IntrinsicElements["button"] & { variant?: "primary" | "danger" | "quiet"; icon?: IconName };

/** A link looks the same with `class="button"`. */
export function Button({ variant, icon, children, ...rest }: ButtonProps) {
  return (
    <button type="button" class={`button ${variant ?? ""}`} {...rest}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

/** Labels and styles the input, select or textarea in it. `grow` takes the spare width of a toolbar. */
export function Field({ label, grow, children }: { label: string; grow?: boolean; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label class={grow ? "field grow" : "field"}>
      <span>{label}</span>
      {children}
    </label>
  );
}

interface Choice<Value> {
  label: string;
  value: Value;
  options: readonly { value: Value; label: string }[];
  onChange(value: Value): void;
}

export function Select<Value extends string>({ label, value, options, onChange }: Choice<Value>) {
  return (
    <Field label={label}>
      <select value={value} onChange={(event) => onChange(event.currentTarget.value as Value)}>
        {options.map((option) => (
          <option key={option.value} value={option.value}>
            {option.label}
          </option>
        ))}
      </select>
    </Field>
  );
}

/** A choice among a few, all in view. */
export function Segmented<Value extends string>({ label, value, options, onChange }: Choice<Value>) {
  return (
    <fieldset class="segmented" aria-label={label}>
      {options.map((option) => (
        <button
          key={option.value}
          type="button"
          aria-pressed={option.value === value}
          onClick={() => onChange(option.value)}
        >
          {option.label}
        </button>
      ))}
    </fieldset>
  );
}
