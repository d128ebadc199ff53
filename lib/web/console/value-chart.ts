import { formatTime } from '../../core/model/words.ts';
import type { Tone } from '../overview/standing.ts';
import { markup, type Html } from './html.ts';

const [WIDTH, HEIGHT, MARGIN] = [220, 48, 5];

/** A verification's last values as a line, with its limits dashed. A value that is no finite number is left out. */
export function valueChart(
  values: readonly { at: number; value: string }[],
  { min, max }: { min?: number; max?: number },
  tone: Tone,
): Html | false {
  const points = values
    .map(({ at, value }) => ({ at, value: Number(value) }))
    .filter(({ value }) => Number.isFinite(value));
  if (points.length === 0) return false;
  const limits = [min, max].filter((limit) => limit !== undefined);
  const scale = (all: number[], from: number, to: number) => {
    const [low, high] = [Math.min(...all), Math.max(...all)];
    return (value: number): string =>
      (from + (high > low ? (value - low) / (high - low) : 0.5) * (to - from)).toFixed(1);
  };
  const x = scale(
    points.map(({ at }) => at),
    MARGIN,
    WIDTH - MARGIN,
  );
  const y = scale([...points.map(({ value }) => value), ...limits], HEIGHT - MARGIN, MARGIN);
  const dots = points.map(({ at, value }) => {
    const isBad = value < (min ?? -Infinity) || value > (max ?? Infinity);
    return markup`<circle${isBad && markup` class="bad"`} cx="${x(at)}" cy="${y(value)}" r="2.5"><title>${value} at ${formatTime(at)}</title></circle>`;
  });
  const lines = limits.map(
    (limit) =>
      markup`<path class="limit" d="M0 ${y(limit)}H${WIDTH}"><title>The limit is ${limit}</title></path>`,
  );
  return markup`<svg class="chart ${tone}" viewBox="0 0 ${WIDTH} ${HEIGHT}" width="${WIDTH}" height="${HEIGHT}" role="img" aria-label="The last values: ${points.map(({ value }) => value).join(', ')}">${lines}<polyline points="${points.map(({ at, value }) => `${x(at)},${y(value)}`).join(' ')}"/>${dots}</svg>`;
}
