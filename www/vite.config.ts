import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { defineConfig, type Plugin } from "vite";
import { ISOLATION } from "../scripts/lib/server.js";

const PAGES = ["index", "chat", "search", "precision", "benchmark"];
const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** Replaces `<!-- include name -->` with partials/name.html, and marks the link to the page being built. */
function partials(): Plugin {
  const expand = (html: string): string =>
    html.replace(/<!-- include ([\w-]+) -->/g, (_, name) => expand(readFileSync(here(`partials/${name}.html`), "utf8")));
  return {
    name: "partials",
    transformIndexHtml: {
      order: "pre",
      handler: (html, { filename }) => expand(html).replace(`href="./${basename(filename)}"`, '$& aria-current="page"'),
    },
  };
}

/** On a host that cannot set the two headers for threads, this service worker adds them, and reloads the page once. */
function isolation(): Plugin {
  const fileName = "coi-serviceworker.min.js";
  return {
    name: "isolation",
    apply: "build",
    generateBundle() {
      this.emitFile({ type: "asset", fileName, source: readFileSync(here(`../node_modules/coi-serviceworker/${fileName}`)) });
    },
    transformIndexHtml: () => [
      // Safari has no "credentialless".
      { tag: "script", children: "coi = { quiet: true, coepCredentialless: () => false };" },
      { tag: "script", attrs: { src: `./${fileName}` } },
    ].map((tag) => ({ ...tag, injectTo: "head" })),
  };
}

export default defineConfig({
  root: here("."),
  base: "./",
  appType: "mpa",
  plugins: [partials(), isolation()],
  worker: { format: "es" },
  // Only the workers import these, and finding them late would make the dev server reload the page.
  optimizeDeps: { include: ["@huggingface/jinja", "@huggingface/tokenizers"] },
  server: { headers: ISOLATION },
  preview: { headers: ISOLATION },
  build: { target: "es2022", rolldownOptions: { input: PAGES.map((page) => here(`${page}.html`)) } },
});
