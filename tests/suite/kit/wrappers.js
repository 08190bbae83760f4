// What frameworks and state libraries do to the objects that they are given.
import { reactive, readonly, ref } from "@vue/reactivity";
import cloneDeep from "lodash-es/cloneDeep.js";

function deepFreeze(value) {
  if (Object(value) !== value || Object.isFrozen(value)) return value;
  Object.freeze(value);
  for (const key of Reflect.ownKeys(value)) deepFreeze(value[key]);
  return value;
}

/** Each gives another form of the same tensor. */
export const DISGUISES = {
  "lodash's cloneDeep": (x) => cloneDeep({ x }).x,
  "Vue's reactive": (x) => reactive({ x }).x,
  "Vue's readonly": (x) => readonly({ x }).x,
  "a shallow copy": (x) => Object.assign(Object.create(Object.getPrototypeOf(x)), x),
  "a frozen copy": (x) => deepFreeze(cloneDeep(x)),
  "a plain proxy": (x) => new Proxy(x, {}),
};

class Layer {
  constructor(weight) {
    this.weight = weight;
  }
}

/** Each gives an object that holds the tensor. */
export const HOLDERS = {
  "a Map's value": (x) => new Map([["x", x]]),
  "a Map's key": (x) => new Map([[x, 1]]),
  "a Set": (x) => new Set([x]),
  "a class instance": (x) => new Layer(x),
  "a hidden property": (x) => Object.defineProperty({}, Symbol(), { value: x }),
  "Vue's ref": (x) => ref(x),
  "a reactive Map": (x) => reactive(new Map([["x", [x]]])),
  "a function's property": (x) => Object.assign(() => {}, { x }),
  "a class that is named like an array": (x) => ({ [Symbol.toStringTag]: "NDArray", x }),
  "a getter's closure": (x) => ({ get x() { return x; } }),
  "an object with an endless getter": function endless(x) { return { x, get next() { return endless(x); } }; },
  "an object with a getter that throws": (x) => ({ get broken() { throw new Error("no"); }, x }),
  "an object beside one that cannot be read": (x) => [{ get broken() { throw new Error("no"); } }, { x }],
};
