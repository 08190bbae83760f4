// Node's built-in modules, reached without an import that a bundler would try to follow.

interface Builtins {
  "fs": typeof import("node:fs");
  "worker_threads": typeof import("node:worker_threads");
}

/** Undefined in a browser. */
export function builtin<Name extends keyof Builtins>(name: Name): Builtins[Name] | undefined {
  return globalThis.process?.getBuiltinModule?.(name) as Builtins[Name] | undefined;
}
