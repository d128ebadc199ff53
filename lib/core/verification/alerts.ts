import * as z from 'zod/mini';
import { compareText, fingerprint, unique } from '../model/collections.ts';
import { SECOND } from '../model/duration.ts';
import { excerpt } from '../model/words.ts';
import { asPromQlString, renderLabel } from './fields.ts';
import { unexpectedAnswer, type DefinitionOf, type Measuring, type VerificationKind } from './kind.ts';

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

const series = z.object({ result: z.array(z.object({ metric: z.record(z.string(), z.string()) })) });

/** The alerts that were not active at the write, by Prometheus's own history, which outlasts its restarts. */
async function newSinceWrite<Alert extends { labels: Record<string, string> }>(
  alerts: Alert[],
  selector: string,
  { prometheus }: DefinitionOf<'alerts'>,
  { writtenAt, ask }: Measuring,
): Promise<Alert[]> {
  if (alerts.length === 0) return [];
  const parameters = { query: `ALERTS${selector}`, time: String(writtenAt / SECOND) };
  const active = series.safeParse(await ask(prometheus, { path: 'query', parameters })).data;
  if (!active) throw unexpectedAnswer();
  return alerts.filter(
    ({ labels }) =>
      !active.result.some(({ metric }) =>
        Object.entries(labels).every(([key, value]) => metric[key] === value),
      ),
  );
}

const namesOf = (alerts: readonly { labels: Record<string, string> }[]): string =>
  excerpt(unique(alerts.map(({ labels }) => labels.alertname)).join(', '), 200);

export const alertsKind: VerificationKind<DefinitionOf<'alerts'>> = {
  // An alert's rule has waited out spikes already.
  badInARow: 1,
  hasHistory: false,
  async measure(definition, measuring) {
    const [{ prometheus, labels }, { fields, writtenAt, run, ask }] = [definition, measuring];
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
    const query = `{${wanted.map(([key, value]) => `${key}="${asPromQlString(value)}"`).join(', ')}}`;
    const firing = own.filter(({ state }) => state === 'firing');
    const begun = await newSinceWrite(
      firing.filter(({ id }) => !earlier.includes(id)),
      query,
      definition,
      measuring,
    );
    const though = firing.length > 0 ? `, though ${namesOf(firing)} fired before and still does` : '';
    return {
      outcome: begun.length > 0 ? 'bad' : 'good',
      detail: begun.length > 0 ? `${namesOf(begun)} began to fire` : `no alert began to fire${though}`,
      query,
      earlier: earlier.slice(0, MAX_REMEMBERED),
    };
  },
};
