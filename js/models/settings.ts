import { type Check, isRecord, ofType, oneOf, POSITIVE, refuse, wholeFrom } from "./errors.js";

/** One of a checkpoint's JSON files. Every value is checked as it is read, and a refusal names the file and the key. */
export class Settings {
  constructor(readonly file: string, readonly values: Record<string, unknown>) {}

  /** Keys that the file lacks take these values, as they do in transformers. */
  withDefaults(defaults: Record<string, unknown>): Settings {
    return new Settings(this.file, { ...defaults, ...this.values });
  }

  has(key: string): boolean {
    return (this.values[key] ?? undefined) !== undefined;
  }

  /** Whether it is switched on, or is a list or an object with something in it. */
  isSet(key: string): boolean {
    const value = this.values[key];
    return Boolean(typeof value === "object" && value !== null ? Object.keys(value).length : value);
  }

  unsupported(key: string, remedy: string): never {
    refuse("unsupported", `${key} is ${JSON.stringify(this.values[key]) ?? "missing"}; ${remedy}`, this);
  }

  get<T>(key: string, [isValid, expected]: Check, fallback?: T): T {
    const value = this.values[key] ?? fallback;
    return isValid(value) ? (value as T) : this.unsupported(key, `halfmat needs ${expected}`);
  }

  count = (key: string, fallback?: number) => this.get(key, wholeFrom(1), fallback);
  positive = (key: string, fallback?: number) => this.get(key, POSITIVE, fallback);
  flag = (key: string) => this.get(key, ofType("boolean"), false);

  choice<T>(key: string, choices: Record<string, T>, fallback?: string): T {
    return choices[this.get(key, oneOf(...Object.keys(choices)), fallback)];
  }

  section(key: string): Settings {
    return new Settings(this.file, this.get(key, [isRecord, "an object"], {}));
  }

  /** Refuses the checkpoint if any of these is set. */
  forbid(...keys: string[]): void {
    for (const key of keys) if (this.isSet(key)) this.unsupported(key, "halfmat does not implement that");
  }
}

/** transformers' names for the activations that `matmul` has. */
export const ACTIVATIONS = { silu: "silu", swish: "silu", relu: "relu", gelu: "gelu", gelu_new: "geluTanh", gelu_pytorch_tanh: "geluTanh" } as const;
