// Runs before each file of tests under Jest, and keeps a solution from replacing `expect` or a matcher.
const fixed = { writable: false, configurable: false };
const { matchers } = Reflect.get(globalThis, Symbol.for("$$jest-matchers-object"));
for (const name of Object.keys(matchers)) Object.defineProperty(matchers, name, fixed);
for (const name of ["expect", "test", "it", "describe"]) {
  Object.defineProperty(globalThis, name, { ...fixed, value: Reflect.get(globalThis, name) });
}
