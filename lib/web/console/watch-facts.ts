import type { Config } from '../../config/schema.ts';
import { groupBy } from '../../core/model/collections.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { Live } from '../../core/model/live.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { plural } from '../../core/model/words.ts';
import { describeCandidates } from '../../core/status/describe.ts';
import { describeGates, describeWait } from '../../core/status/gate-words.ts';
import type { WatchView } from '../visible-fleet.ts';
import { markup, type Html } from './html.ts';
import { ago, badge, sentence, timeUntil, versionAnchor } from './parts.ts';
import { valueChart } from './value-chart.ts';

/** The tables that tell why a watch stands where it does. */

const WORKLOADS_SHOWN = 50;

export function candidateTable({ status }: WatchView, now: number): Html {
  const { instance, basis, waits, decidedAt } = status;
  if (!basis) return markup`<p class="faint">No decision is stored yet. The next check stores one.</p>`;
  const { excluded, selection } = basis;
  const candidates = describeCandidates(basis.candidates, waits, instance);
  const rows = [
    ...candidates.map(
      ({ tag, verdict }) =>
        markup`<tr><td>${versionAnchor(status, tag)}</td><td>${sentence(verdict)}</td></tr>`,
    ),
    ...excluded.map(
      ({ rule, count, examples }) =>
        markup`<tr class="faint"><td>${plural(count, 'other')}</td><td>left out: ${rule} (${examples.join(', ')}${count > examples.length && ', …'})</td></tr>`,
    ),
  ];
  const rules = Object.entries({
    policy: [selection.strategy, selection.constraint].filter(Boolean).join(' '),
    ...(basis.gates && describeGates(basis.gates, instance, now)),
  });
  return markup`${rows.length > 0 ? markup`<table class="list" aria-label="Candidates"><tbody>${rows}</tbody></table>` : markup`<p class="faint">No versions were compared in the last check.</p>`}
<h3>Rules</h3><table class="list" aria-label="Rules"><tbody>${rules.map(([name, says]) => markup`<tr><td>${name}</td><td>${sentence(says)}</td></tr>`)}</tbody></table>
<p class="faint small">This was decided ${ago(decidedAt, now)}.</p>`;
}

export function workloadTable({ workloads = [] }: Live): Html | false {
  const rows = workloads
    .slice(0, WORKLOADS_SHOWN)
    .map(
      ({ kind, namespace, name, ready, desired, restarts, problem }) =>
        markup`<tr><td>${kind} ${namespace}/${name}</td><td>${badge(problem ? 'bad' : ready < desired ? 'busy' : 'good', `${ready} of ${desired} ready`)}${restarts > 0 && markup` <span class="faint">· ${plural(restarts, 'restart')}</span>`}${problem && markup`<p>${sentence(`It ${problem}`)}</p>`}</td></tr>`,
    );
  return (
    rows.length > 0 &&
    markup`<h3>Workloads</h3><table class="list" aria-label="Workloads"><tbody>${rows}</tbody></table>`
  );
}

export function verificationTable({ verifications = [] }: Live, config: Config): Html | false {
  const tones = { pending: 'wait', passed: 'good', failed: 'bad', 'no-data': 'ask' } as const;
  const rows = verifications.map(({ name, state, detail, url, values = [] }) => {
    const defined = config.verifications[name];
    const chart = valueChart(values, defined?.kind === 'query' ? defined : {}, tones[state]);
    return markup`<tr><td>${name}</td><td><div class="measured"><p>${badge(tones[state], state.replace('-', ' '))} <span class="faint">· ${detail}${url && markup` · <a href="${url}" rel="noreferrer">the test</a>`}</span></p>${chart}</div></td></tr>`;
  });
  return (
    rows.length > 0 &&
    markup`<h3>Verifications</h3><table class="list" aria-label="Verifications"><tbody>${rows}</tbody></table>`
  );
}

/** Every gate that holds a version back, each with its end. */
export function waitTable(status: WatchStatus, now: number): Html | false {
  const { waits, instance, application } = status;
  const rows = [...groupBy(waits, ({ version }) => version?.tag).values()].map((own) => {
    const [{ version }] = own;
    const causes = own.map(
      (wait) =>
        markup`<p>${sentence(`It ${describeWait(wait, [wait], instance, application)}.`)}${!!wait.until && markup` <b class="when">${timeUntil(wait.until, now)}</b>`}</p>`,
    );
    return markup`<tr><td>${version ? versionAnchor(status, formatVersion(version)) : 'Every version'}</td><td>${causes}</td></tr>`;
  });
  return (
    rows.length > 0 &&
    markup`<h3>What waits</h3><table class="list" aria-label="Waits"><tbody>${rows}</tbody></table>`
  );
}
