import { mayRunAgain } from '../../core/ledger/verifications.ts';
import { currentEntry, hasReachedTarget } from '../../core/ledger/versions.ts';
import { unique } from '../../core/model/collections.ts';
import { formatVersion, type Version } from '../../core/model/image.ts';
import { APPLICATION_ORDERS } from '../../core/model/journal.ts';
import { versionInTarget } from '../../core/status/outcome.ts';
import { isHeldVersion } from '../overview/standing.ts';
import type { WatchView } from '../visible-fleet.ts';
import { requestFacts } from './approvals.ts';
import { markup, type Html } from './html.ts';
import { briefVersion, hiddenFields, sentence, versionCode } from './parts.ts';

/** The question and the fields of each order's page. What the order will do is told by its preview. */

export interface OrderForm {
  question: string;
  /** What the person should know besides the preview. */
  facts?: Html | false;
  fields?: Html;
  confirm: string;
}

interface Asked {
  watch: WatchView;
  /** That of the preview, or else the one in the link or the form. */
  version: Version | undefined;
  untilNewer: boolean;
  now: number;
}

const nameOf = (version: Version = {}): string => briefVersion(version.tag ?? formatVersion(version));

const answering =
  (confirm: string) =>
  ({ watch, version, now }: Asked): OrderForm => {
    const request = watch.record.approvals?.find((one) => one.version.tag === version?.tag);
    return {
      question: `${confirm} ${nameOf(version)}?`,
      facts: request && requestFacts(request, watch, now),
      fields: markup`${hiddenFields({ version: formatVersion(request?.version ?? version ?? {}) })}`,
      confirm,
    };
  };

/** The versions that the last decision compared and those that ran here, each with what is known of it. */
function knownVersions(watch: WatchView): [version: string, remark: string][] {
  const { record, status } = watch;
  const ran = new Map(
    record.versions.filter(hasReachedTarget).map((entry) => [formatVersion(entry.version), entry]),
  );
  const remarkOn = (version: string): string => {
    if (version === formatVersion(versionInTarget(status) ?? {})) return 'is the current version';
    if (isHeldVersion(record, version)) return 'is held';
    if (ran.get(version)?.failure) return 'failed here';
    return ran.get(version)?.firstHealthyAt ? 'was healthy here' : 'has not been healthy here';
  };
  const versions = unique([
    ...(status.basis?.candidates.map(({ tag }) => tag) ?? []),
    ...[...ran.keys()].reverse(),
  ]);
  return versions.map((version) => [version, remarkOn(version)]);
}

function pin({ watch, version, untilNewer }: Asked): OrderForm {
  const [known, chosen] = [knownVersions(watch), version && formatVersion(version)];
  const choices = known.map(
    ([one, remark]) =>
      markup`<label class="choice"><input type="radio" name="version" value="${one}"${one === chosen && markup` checked`}>${versionCode(one)}<span class="faint">${remark}</span></label>`,
  );
  return {
    question: 'Pin a version?',
    facts: markup`<p>A pin goes past the policy, promotion, windows and holds. It still needs a signature where one is set, and a version that has not run here needs its approvals.</p>`,
    fields: markup`${choices.length > 0 && markup`<fieldset><legend>Version</legend>${choices}</fieldset>`}
<label for="other">${choices.length > 0 ? 'Or type another version' : 'Version'}</label><input id="other" name="other" value="${!known.some(([one]) => one === chosen) && chosen}" autocomplete="off" spellcheck="false">
<label class="choice"><input type="checkbox" name="until-newer"${untilNewer && markup` checked`}>End the pin once a later build passes every gate</label>`,
    confirm: 'Pin',
  };
}

function retry({ watch: { record } }: Asked): OrderForm {
  if (currentEntry(record)?.verifications?.some(mayRunAgain))
    return { question: 'Verify it again?', confirm: 'Retry' };
  const held = record.holds.map(
    ({ version, why }) => markup`<li>${versionCode(version)} ${sentence(why)}</li>`,
  );
  return { question: 'Lift the hold?', facts: markup`<ul class="facts">${held}</ul>`, confirm: 'Retry' };
}

const simply = (question: string, confirm: string) => (): OrderForm => ({ question, confirm });

export const ORDER_FORMS: Record<(typeof APPLICATION_ORDERS)[number], (asked: Asked) => OrderForm> = {
  approve: answering('Approve'),
  reject: answering('Reject'),
  rollback: ({ version }) => ({ question: `Roll back to ${nameOf(version)}?`, confirm: 'Roll back' }),
  pin,
  retry,
  unpin: simply('End the pin?', 'Unpin'),
  pause: simply('Pause updates?', 'Pause'),
  resume: simply('Resume updates?', 'Resume'),
  verdict: simply('Give this verdict?', 'Answer'),
  withdraw: simply('Take it back?', 'Withdraw'),
  forget: simply('End the orders that belong to no watch?', 'Forget'),
  sweep: simply('Check for new versions now?', 'Check now'),
};
