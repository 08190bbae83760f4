// Firefox looks for finished GPU work only every 100 ms, or when more is submitted. So while reads wait, submit
// nothing every few milliseconds. This file can go once Firefox reports finished work by itself.

let waiting = 0;
let timer: ReturnType<typeof setInterval> | undefined;
let queue: GPUQueue | undefined;

export function nudgeUntil<T>(reading: Promise<T>, device: GPUDevice | undefined): Promise<T> {
  queue = device?.queue;
  if (waiting++ === 0) timer = setInterval(() => queue?.submit([]), 1);
  return reading.finally(() => --waiting === 0 && clearInterval(timer));
}
