// Imports the library and reports what that did. This module must not import it first.
export async function sideEffects() {
  const effects = [];
  const watched = [[globalThis, "fetch"], [globalThis, "Worker"], [globalThis, "setInterval"], [globalThis.navigator?.gpu, "requestAdapter"]];
  watched.push(...["compile", "compileStreaming", "instantiate", "instantiateStreaming", "Memory"].map((name) => [WebAssembly, name]));
  for (const [owner, name] of watched.filter(([owner, name]) => owner?.[name])) {
    const record = (how) => (...args) => (effects.push(`called ${name}`), Reflect[how](...args));
    owner[name] = new Proxy(owner[name], { apply: record("apply"), construct: record("construct") });
  }
  const names = () => [globalThis, Symbol, Math].flatMap(Object.getOwnPropertyNames);
  const before = new Set(names());
  const { init } = await import("halfmat");
  await new Promise((resolve) => setTimeout(resolve, 50));
  effects.push(...names().filter((name) => !before.has(name)).map((name) => `defined ${name}`));
  return { init: typeof init, effects };
}
