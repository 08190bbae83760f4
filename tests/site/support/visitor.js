// Uses a page with real clicks and keys, as a visitor would.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { launch } from "../../../scripts/lib/browser.js";

export const KEYS = { enter: "\uE007", tab: "\uE004", shift: "\uE008", space: " ", right: "\uE014", home: "\uE011" };

/** Turns a hang into a failure. It is far above what any step needs. */
const PATIENCE_MS = 180_000;

export async function startVisitor(engine, options) {
  const browser = await launch(engine, options);
  await browser.command("POST", "/window/rect", { width: 1280, height: 900 });

  let lastClick = 0;

  async function onElement(selector, action, body = {}) {
    const found = await browser.command("POST", "/element", { using: "css selector", value: selector });
    return browser.command("POST", `/element/${Object.values(found)[0]}/${action}`, body);
  }

  /** The text of every match that is on show. */
  const texts = (selector) =>
    browser.evaluate((query) => [...document.querySelectorAll(query)].filter((e) => e.checkVisibility()).map((e) => e.innerText.trim()), selector);
  const text = async (selector) => (await texts(selector)).join("\n");

  /** Fails early if the page shows an error other than the one awaited. */
  async function waitForText(selector, pattern) {
    const deadline = Date.now() + PATIENCE_MS;
    for (;;) {
      const [shown, alerts] = [await text(selector), await text(".alert:not(:empty)")];
      if (pattern.test(shown)) return shown;
      if (alerts || Date.now() > deadline) {
        const last = await text(selector);
        assert.match(last, pattern, `${selector} shows "${last}", not ${pattern}. Errors on the page: ${alerts || "none"}`);
      }
      await sleep(50);
    }
  }

  return {
    ...browser,
    texts,
    text,
    waitForText,
    async click(selector) {
      // The pages take two quick clicks for one.
      await sleep(Math.max(0, lastClick + 550 - Date.now()));
      await onElement(selector, "click");
      lastClick = Date.now();
    },
    async doubleTap(selector) {
      await sleep(550);
      await browser.evaluate((query) => document.querySelector(query).scrollIntoView({ block: "center" }), selector);
      const origin = await browser.command("POST", "/element", { using: "css selector", value: selector });
      const tap = [{ type: "pointerDown", button: 0 }, { type: "pointerUp", button: 0 }, { type: "pause", duration: 100 }];
      await browser.command("POST", "/actions", { actions: [{ type: "pointer", id: "mouse", actions: [{ type: "pointerMove", origin, x: 0, y: 0 }, ...tap, ...tap] }] });
      lastClick = Date.now();
    },
    /** What an alert says, with the detail behind its disclosure. */
    detailOf: (selector) => browser.evaluate((query) => document.querySelector(`${query} details`).textContent, selector),
    isInView: (selector) => browser.evaluate((query) => {
      const { top, bottom } = document.querySelector(query).getBoundingClientRect();
      return top >= 0 && bottom <= innerHeight;
    }, selector),
    sendKeys: (selector, keys) => onElement(selector, "value", { text: keys }),
    pickFiles: (selector, paths) => onElement(selector, "value", { text: paths.join("\n") }),
    async type(selector, keys) {
      await onElement(selector, "clear");
      await onElement(selector, "value", { text: keys });
    },
    /** For text too long to type key by key. */
    paste: (selector, value) => browser.evaluate((query, pasted) => void (document.querySelector(query).value = pasted), selector, value),
    /** Sends keys to whatever has the focus. */
    press(...keys) {
      const actions = keys.flatMap((value) => [{ type: "keyDown", value }, { type: "keyUp", value }]);
      return browser.command("POST", "/actions", { actions: [{ type: "key", id: "keyboard", actions }] });
    },
    focusedId: () => browser.evaluate(() => document.activeElement.id),
    /** A `<dl>` as an object. */
    async facts(selector) {
      const [terms, values] = [await texts(`${selector} dt`), await texts(`${selector} dd`)];
      return Object.fromEntries(terms.map((term, index) => [term, values[index]]));
    },
    /** Chromium only. */
    devtools: (cmd, params = {}) => browser.command("POST", "/goog/cdp/execute", { cmd, params }),
  };
}
