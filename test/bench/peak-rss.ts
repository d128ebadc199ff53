import { readFileSync } from 'node:fs';

/** From the text of `/proc/<pid>/status`. Node's `maxRSS` will not do: a child's starts at its parent's size. */
export function peakRssMbIn(status: string) {
  return Number(/^VmHWM:\s+(\d+)/m.exec(status)![1]) / 1024;
}

export function peakRssMbOf({ pid }: { pid?: number }) {
  return peakRssMbIn(readFileSync(`/proc/${pid}/status`, 'utf8'));
}
