import { approversOf } from '../../core/ledger/approvals.ts';
import { rollbackTarget } from '../../core/ledger/rollback.ts';
import { currentEntry, hasReachedTarget } from '../../core/ledger/versions.ts';
import { rollbackWarning } from '../../core/live/sync-blocker.ts';
import { unique } from '../../core/model/collections.ts';
import { formatVersion, type Version } from '../../core/model/image.ts';
import type { OrderName } from '../../core/model/journal.ts';
import type { ApprovalRequest } from '../../core/model/record.ts';
import { plural, shortVersion } from '../../core/model/words.ts';
import { versionInTarget } from '../../core/status/outcome.ts';
import { RequestRefused } from '../refusal.ts';
import type { WatchView } from '../visible-fleet.ts';
import { requestFacts } from './approvals.ts';
import { markup, type Html } from './html.ts';
import { hiddenFields, sentence, versionCode } from './parts.ts';
import { isHeldVersion, openRequests } from './standing.ts';

/** What each order will do, told before it is given. */

export interface Preview {
  question: string;
  consequences: Html;
  /** Further fields of the form. */
  fields?: Html | Html[];
  confirm: string;
}

interface Asked {
  watch: WatchView;
  version: string | null;
  now: number;
}

const noLongerApplies = (message: string): RequestRefused => new RequestRefused(409, message);

const nameOf = (version: Version): string => version.tag ?? shortVersion(formatVersion(version));

function requestAsked({ watch, version, now }: Asked): ApprovalRequest {
  const request = openRequests(watch, now).find((one) => formatVersion(one.version) === version);
  if (request) return request;
  throw noLongerApplies(
    'That version no longer waits for approval. Somebody has answered, or it was pushed again.',
  );
}

function approve(asked: Asked): Preview {
  const request = requestAsked(asked);
  const missing = request.needed - approversOf(request, asked.now).length - 1;
  const then =
    missing > 0
      ? `It then needs ${plural(missing, 'more approval')} before it is deployed.`
      : 'tagwire then deploys it at once, unless a window, a pause or another rule stops it.';
  return {
    question: `Approve ${nameOf(request.version)}?`,
    consequences: markup`${requestFacts(request, asked.watch.status.instance, asked.now)}<p>${then}</p>`,
    fields: hiddenFields({ version: asked.version }),
    confirm: 'Approve',
  };
}

function reject(asked: Asked): Preview {
  const request = requestAsked(asked);
  return {
    question: `Reject ${nameOf(request.version)}?`,
    consequences: markup`${requestFacts(request, asked.watch.status.instance, asked.now)}<p>What runs stays as it is. This version is held until somebody retries it, and a newer one asks for approval again.</p>`,
    fields: hiddenFields({ version: asked.version }),
    confirm: 'Reject',
  };
}

function rollback({ watch: { record, status }, now }: Asked): Preview {
  const warning = rollbackWarning(status, now);
  const [from, to] = [currentEntry(record)?.version, rollbackTarget(record)];
  if (!from || !to) throw noLongerApplies('No earlier healthy version is known. Pin a version instead.');
  return {
    question: `Roll back to ${nameOf(to)}?`,
    consequences: markup`<p class="line large"><span class="running">${versionCode(from)} → ${versionCode(to)}</span></p>
${warning && markup`<p class="notice bad" role="alert">${sentence(warning)}</p>`}
<p>tagwire ${warning ? 'writes' : 'deploys'} ${versionCode(to)} at once, also during a pause or outside a window. ${versionCode(from)} is then held until somebody retries it. ${record.pin ? 'The pin moves along.' : 'A newer version is still taken.'}</p>`,
    // With it, the order is refused if another version has come meanwhile.
    fields: hiddenFields({ version: formatVersion(from) }),
    confirm: 'Roll back',
  };
}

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

function pin({ watch, version: chosen }: Asked): Preview {
  const choices = knownVersions(watch).map(
    ([version, remark]) =>
      markup`<label class="choice"><input type="radio" name="version" value="${version}"${version === chosen && markup` checked`}>${versionCode(version)}<span class="faint">${remark}</span></label>`,
  );
  return {
    question: 'Pin a version?',
    consequences: markup`<p>tagwire deploys the version at once, and stays on it until somebody unpins it. A pin goes past the policy, promotion, approvals, windows and holds. Only a signature is still required, where one is set.</p>`,
    fields: markup`${choices.length > 0 && markup`<fieldset><legend>Version</legend>${choices}</fieldset>`}
<label for="other">${choices.length > 0 ? 'Or type another version' : 'Version'}</label><input id="other" name="other" autocomplete="off" spellcheck="false">`,
    confirm: 'Pin',
  };
}

function retry({ watch: { record } }: Asked): Preview {
  const held = record.holds.map(
    ({ version, why }) => markup`<li>${versionCode(version)} ${sentence(why)}</li>`,
  );
  return {
    question: 'Lift the hold?',
    consequences: markup`<ul class="facts">${held}</ul><p>tagwire may then deploy the held version again at once, if it is the best one and the other rules allow it.</p>`,
    confirm: 'Retry',
  };
}

const simply = (question: string, consequences: string, confirm: string) => (): Preview => ({
  question,
  consequences: markup`<p>${consequences}</p>`,
  confirm,
});

export const PREVIEWS: Record<OrderName, (asked: Asked) => Preview> = {
  approve,
  reject,
  rollback,
  pin,
  retry,
  unpin: simply(
    'End the pin?',
    'tagwire follows the policy again, and deploys the best allowed version at once.',
    'Unpin',
  ),
  pause: simply(
    'Pause updates?',
    'What runs stays as it is. No image or chart of this Application is updated until somebody resumes it. Pins and rollbacks by hand still go.',
    'Pause',
  ),
  resume: simply(
    'Resume updates?',
    'tagwire deploys the best allowed version of each image and chart at once.',
    'Resume',
  ),
  sweep: simply(
    'Check for new versions now?',
    'tagwire asks the registries now rather than at the next sweep, and deploys what the rules allow.',
    'Check now',
  ),
};
