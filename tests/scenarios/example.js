// Runs one of the docs' examples.

const plain = (value) => (ArrayBuffer.isView(value) ? [...value] : value);

/** The arguments of each `console.log` that the module makes. */
export async function loggedBy(file) {
  const logged = [];
  console.log = (...values) => logged.push(values.map(plain));
  await import(new URL(`../../${file}`, import.meta.url));
  return logged;
}
