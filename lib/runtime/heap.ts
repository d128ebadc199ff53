import { setFlagsFromString } from 'node:v8';

/** Parsing many Applications makes much short-lived garbage, for which V8 would double the process's size. */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=30');
}
