import * as z from 'zod/mini';
import { compareText, fingerprint, unique } from '../model/collections.ts';
import { excerpt } from '../model/words.ts';
import { renderLabel } from './fields.ts';
import { unexpectedAnswer, type DefinitionOf, type VerificationKind } from './kind.ts';

const MAX_REMEMBERED = 100;

const answer = z.object({
  alerts: z.nullable(
    z.array(
      z.object({
        labels: z.record(z.string(), z.string()),
        state: z.string(),
        activeAt: z.optional(z.string()),
      }),
    ),
  ),
});

export const alertsKind: VerificationKind<DefinitionOf<'alerts'>> = {
  // An alert's rule has waited out spikes already.
  badInARow: 1,
  hasHistory: false,
  async measure({ prometheus, labels }, { fields, writtenAt, run, ask }) {
    const wanted = Object.entries({ namespace: '{{ .DestinationNamespace }}', ...labels }).map(
      ([key, value]) => [key, renderLabel(value, fields)] as const,
    );
    const parsed = answer.safeParse(await ask(prometheus, { path: 'alerts' })).data;
    if (!parsed) throw unexpectedAnswer();
    const own = (parsed.alerts ?? [])
      .filter((alert) => wanted.every(([key, value]) => alert.labels[key] === value))
      .map((alert) => ({
        ...alert,
        id: fingerprint(Object.entries(alert.labels).sort(([a], [b]) => compareText(a, b))).slice(0, 8),
      }));
    // A restart of Prometheus makes an old alert look new, so the old ones are remembered.
    const old = own.filter(({ activeAt = '' }) => !(Date.parse(activeAt) > writtenAt));
    const earlier = unique([...(run.earlier ?? []), ...old.map(({ id }) => id)]);
    const firing = own.filter(({ state, id }) => state === 'firing' && !earlier.includes(id));
    const names = excerpt(unique(firing.map((alert) => alert.labels.alertname)).join(', '), 200);
    return {
      outcome: firing.length > 0 ? 'bad' : 'good',
      detail: firing.length > 0 ? `${names} began to fire` : 'no alert began to fire',
      query: `{${wanted.map(([key, value]) => `${key}=${JSON.stringify(value)}`).join(', ')}}`,
      earlier: earlier.slice(0, MAX_REMEMBERED),
    };
  },
};
