// What every page does: it survives a reload, and takes a double tap as one.

const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PIXELS = 30;

/** Session storage ends with the tab, so a visitor's text does not stay on a shared computer. It may be full or forbidden. */
export function stored<T>(name: string) {
  const key = `${location.pathname} ${name}`;
  const attempt = <Result>(use: () => Result) => {
    try {
      return use();
    } catch {
      return undefined;
    }
  };
  return {
    get: () => attempt(() => (JSON.parse(sessionStorage.getItem(key) ?? "null") ?? undefined) as T | undefined),
    set: (value: T) => attempt(() => sessionStorage.setItem(key, JSON.stringify(value))),
  };
}

function rememberFields(): void {
  for (const field of document.querySelectorAll<HTMLInputElement>("[data-remember]")) {
    const memory = stored<string>(field.id);
    field.value = memory.get() ?? field.value;
    addEventListener("pagehide", () => memory.set(field.value));
  }
}

/** The second tap would land on whichever button has taken the first one's place. A click by keyboard has no `detail`. */
function ignoreSecondTaps(): void {
  let last: MouseEvent | undefined;
  addEventListener("click", (event) => {
    if (event.detail === 0 || !(event.target as Element).closest("button, .button") || event.target instanceof HTMLInputElement) return;
    const isSecond = last && event.timeStamp - last.timeStamp < DOUBLE_TAP_MS && Math.hypot(event.x - last.x, event.y - last.y) < DOUBLE_TAP_PIXELS;
    if (!isSecond) return void (last = event);
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });
}

export function startPage(): void {
  rememberFields();
  ignoreSecondTaps();
}
