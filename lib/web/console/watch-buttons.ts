import { isBlockedIn } from '../../core/decision/rollback.ts';
import { rollbackTarget } from '../../core/ledger/rollback.ts';
import { mayRunAgain } from '../../core/ledger/verifications.ts';
import { currentEntry } from '../../core/ledger/versions.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { OrderName } from '../../core/model/journal.ts';
import { undeployedRollback } from '../../core/orders/withdraw.ts';
import type { Exchange } from '../context.ts';
import { hasFailedRollout, type Tone } from '../overview/standing.ts';
import type { WatchView } from '../visible-fleet.ts';
import { markup, type Html } from './html.ts';
import { argoCdLink, orderLink } from './links.ts';
import { briefVersion, button } from './parts.ts';

/** The buttons of one watch. The one that gets it moving again comes first. */

interface Action {
  label: string;
  link: string;
  isNext: boolean;
}

const offer = (link: string | undefined | false, label: string, isNext = false): Action[] =>
  link ? [{ link, label, isNext }] : [];

function orders({ status, record, pause, result: { reason, outcome } }: WatchView, tone: Tone): Action[] {
  const link = (action: OrderName): string => orderLink(action, status, { alias: status.alias });
  const target =
    !record.rollback && rollbackTarget(record, isBlockedIn(record, status.basis?.gates?.blocked));
  const isFailing =
    hasFailedRollout(status) && status.rollout.failure?.cause !== 'blocked' && !record.rollback;
  const isStopped = tone === 'stop';
  const mustRetry = reason === 'reverted' || reason === 'record-damaged';
  const mayVerifyAgain = !!currentEntry(record)?.verifications?.some(mayRunAgain);
  const isHeld = reason === 'rolled-back' || status.waits.some(({ gate }) => gate === 'hold');
  return [
    ...offer(
      target && link('rollback'),
      `Roll back to ${target && briefVersion(target.tag ?? formatVersion(target))}…`,
      isFailing,
    ),
    ...offer(link('pin'), 'Pin a version…', isFailing || reason === 'version-gone'),
    ...offer((record.rollback ?? undeployedRollback(record)) && link('withdraw'), 'Withdraw the rollback…'),
    ...offer((record.askedPin ?? record.pin) && link('unpin'), 'Unpin…', isStopped),
    ...offer(
      (record.holds.length > 0 || mustRetry || mayVerifyAgain) && link('retry'),
      'Retry…',
      mustRetry || mayVerifyAgain || (isHeld && tone === 'ask'),
    ),
    ...offer(
      isStopped && pause && !pause.everything && !pause.environment && orderLink('resume', status),
      'Resume…',
      true,
    ),
    ...offer(outcome === 'failed' && !isFailing && orderLink('sweep', status), 'Check again…', true),
  ];
}

/** `isAsking` if a request for approval stands above, whose own button is the next step. */
export function watchButtons(
  watch: WatchView,
  tone: Tone,
  isAsking: boolean,
  { env, var: { fleet } }: Exchange,
): Html | false {
  const { status, result } = watch;
  const { state, sync, failure } = status.rollout;
  const needsSync = failure?.cause === 'blocked' || (state === 'pending' && !!sync?.isManual);
  const argoCd = (needsSync || hasFailedRollout(status)) && argoCdLink(env.context.config, status);
  const isProposed = !result.commit && /^https?:\/\//.test(result.url ?? '') && tone !== 'good';
  const actions = [
    ...offer(needsSync && argoCd, 'Sync it in Argo CD', true),
    ...offer(isProposed && result.url, 'Open the pull request', tone === 'ask'),
    ...(fleet.rights.may('operate', status) && status.alias !== null ? orders(watch, tone) : []),
    ...offer(!needsSync && argoCd, 'See it in Argo CD', true),
  ];
  const next = isAsking && tone !== 'bad' ? undefined : actions.find(({ isNext }) => isNext);
  const others = actions.filter((action) => action !== next).map(({ link, label }) => button(link, label));
  return (
    actions.length > 0 &&
    markup`<p class="buttons">${next && button(next.link, next.label, 'primary')}${others}</p>`
  );
}
