import { voteCounts } from '../../../config/rights.ts';
import { stepBetween } from '../../../core/commits/builds.ts';
import { pageOfStep } from '../../../core/commits/pages.ts';
import { describeVotes, standingVotes } from '../../../core/ledger/approvals.ts';
import { proposedEntry } from '../../../core/ledger/versions.ts';
import { keyOf } from '../../../core/model/application.ts';
import { fingerprint, groupBy, once, remember } from '../../../core/model/collections.ts';
import type { Vote } from '../../../core/model/record.ts';
import type {
  Combination,
  Part,
  ReleaseFacts,
  ReleaseRecord,
  ReleaseRequest,
} from '../../../core/model/release.ts';
import {
  combinationsOf,
  outlookOf,
  type Outlook,
  type RanTogether,
} from '../../../core/releases/combinations.ts';
import { releaseNameOf, samePart } from '../../../core/releases/facts.ts';
import { combinationId } from '../../../core/releases/requests.ts';
import { recordIdOfSubject, watchIdOf, type WatchCheck } from '../../../core/watches/watch-check.ts';
import {
  approvalOf,
  hasVersion,
  partsOf,
  refusalIn,
  slotOf,
  versionsIdOf,
  waitForMember,
  whyNotReady,
  whyNotSteady,
} from '../../../core/writing/release-trial.ts';
import type { Context } from '../../context.ts';
import { Evaluator } from '../../decide/evaluator.ts';

/** Chooses the next combination of a release. Its members' own checks and lanes then carry that out. */

const COMBINATIONS_TRIED = 5;

/** What has been found, from which the record's next state follows. */
export interface Choice {
  /** It may go, if it still has these votes when it is stored. */
  run?: NonNullable<ReleaseRecord['run']>;
  request?: ReleaseRequest;
  next?: ReleaseRecord['next'];
  outlook?: Outlook;
}

export class Chooser {
  readonly #context: Context;
  readonly #evaluator: Evaluator;
  readonly #members: readonly WatchCheck[];
  readonly #trials = new Map<string, Promise<WatchCheck>>();
  /** The members as they are decided when the release allows nothing. */
  readonly evaluated: () => Promise<WatchCheck[]>;

  constructor(context: Context, members: readonly WatchCheck[]) {
    [this.#context, this.#evaluator, this.#members] = [context, new Evaluator(context), members];
    this.evaluated = once(() => Promise.all(members.map((member) => this.#evaluate(member, {}))));
  }

  /** Newest first, the first that every member takes and that has its approvals. Only the newest that lacks them is asked about. */
  async choose(key: string, { requests = [], rejected = [] }: ReleaseRecord): Promise<Choice> {
    const [checks, now] = [await this.evaluated(), this.#context.clock.now()];
    for (const check of checks) {
      const why = whyNotReady(check);
      if (why) return { next: { wait: waitForMember(check, why) } };
    }
    const slots = checks.map(slotOf);
    const combinationOf = ({ versions, forMs }: RanTogether): Combination => {
      const parts = partsOf(checks, versions);
      return {
        id: combinationId(key, parts),
        versionsId: versionsIdOf(checks, versions),
        parts,
        provenForMs: forMs,
        at: now,
      };
    };
    // The upstreams may have forgotten a combination by the time it is approved. Its request has the proof.
    const asked = requests
      .filter(({ votes }, index) => index === 0 || votes.length > 0)
      .map(({ id, parts, provenForMs }) => ({
        id,
        fresh: combinationOf({ versions: parts.map(({ to }) => to), forMs: provenForMs }),
      }))
      .flatMap(({ id, fresh }) => (fresh.id === id ? fresh : []));
    // The oldest is the smallest step, such as a change of the Application's own files alone.
    const tried = combinationsOf(slots, now).filter(
      (_, index, { length }) => index < COMBINATIONS_TRIED || index === length - 1,
    );
    const all = [...tried.map(combinationOf), ...asked];

    const choice: Choice = { outlook: outlookOf(slots, now) };
    let isRejected = false;
    for (const [{ id, ...found }] of groupBy(all, (one) => one.id).values()) {
      const by = rejected.find((one) => one.versionsId === found.versionsId);
      if (by) {
        if (!choice.next?.combination)
          choice.next = { wait: { cause: 'rejected', by }, combination: { id, ...found } };
        isRejected = true;
        continue;
      }
      const { combination, refusal } = await this.#try({ id, ...found });
      if (refusal && !refusal.isTime) {
        choice.next ??= { wait: refusal.wait };
        continue;
      }
      const [approval, known] = [
        approvalOf(checks, combination.parts),
        requests.find((one) => one.id === id),
      ];
      const votes = this.#votesFor(known, approval?.askedBy ?? []);
      if (approval && votes.length < approval.needed) {
        if (choice.request || isRejected) continue;
        choice.request = { ...combination, ...approval, votes: [] };
        choice.next = {
          wait: { cause: 'approval', ...approval, approvers: votes.map(({ actor }) => actor) },
          combination: known ?? combination,
        };
        continue;
      }
      if (!refusal)
        return {
          ...choice,
          run: { ...combination, approvers: approval && describeVotes(votes) },
          request: undefined,
          next: undefined,
        };
      return { ...choice, next: choice.request ? choice.next : { wait: refusal.wait, combination } };
    }
    const { isAhead, lacking = -1, until } = choice.outlook ?? {};
    const unproven = {
      cause: 'unproven',
      member: checks[lacking] && keyOf(checks[lacking].app),
      until,
    } as const;
    // A soak that is under way matters more than why an older combination cannot go, and its end needs a look.
    if (isAhead && (!choice.next || (until && choice.next.wait.cause === 'member')))
      choice.next = { wait: unproven };
    else if (choice.next && until)
      choice.next = {
        ...choice.next,
        wait: { ...choice.next.wait, until: Math.min(choice.next.wait.until ?? until, until) },
      };
    return choice;
  }

  /** Whether a member whose turn it is will never take its version, as when that has failed upstream since, or the member is gone. */
  async isStuck(run: Combination, due: readonly Part[]): Promise<boolean> {
    const verdicts = due.map(async (part) => {
      const member = this.#members.find((one) => samePart(part.record, recordIdOfSubject(one)));
      if (!member) return true;
      const trial = await this.#allowing(member, part, run);
      // It has moved, and the ledger does not say so yet.
      if (hasVersion(trial, part.to)) return false;
      const refusal = refusalIn(trial, part);
      // A pull request may wait for good.
      return refusal
        ? !refusal.isTime && !trial.fault?.retryable && !whyNotReady(trial)
        : !!proposedEntry(member.record);
    });
    return (await Promise.all(verdicts)).includes(true);
  }

  #votesFor(request: ReleaseRequest | undefined, askedBy: readonly string[]): Vote[] {
    const [{ config, clock }, [first]] = [this.#context, this.#members];
    const counts = (vote: Vote): boolean =>
      askedBy.every((application) => first && voteCounts(config, vote, { ...watchIdOf(first), application }));
    return request ? standingVotes(request, clock.now()).filter(counts) : [];
  }

  async #try(
    combination: Combination,
  ): Promise<{ combination: Combination; refusal?: ReturnType<typeof refusalIn> }> {
    const checks = await this.evaluated();
    const tried = await Promise.all(
      combination.parts.map(async (part, index) => {
        const [member, check] = [this.#members[index], checks[index]] as [WatchCheck, WatchCheck];
        if (!part.moves) {
          const why = whyNotSteady(check, part, combination.parts);
          return { part, refusal: why ? { wait: waitForMember(check, why), isTime: false } : undefined };
        }
        const trial = await this.#allowing(member, part, combination);
        const step = stepBetween(trial.record.builds?.all, part.from, { tag: part.to.tag });
        return { part: { ...part, changesUrl: step && pageOfStep(step) }, refusal: refusalIn(trial, part) };
      }),
    );
    const refusals = tried.flatMap(({ refusal }) => refusal ?? []);
    return {
      combination: { ...combination, parts: tried.map(({ part }) => part) },
      refusal: refusals.find(({ isTime }) => !isTime) ?? refusals[0],
    };
  }

  #allowing(
    member: WatchCheck,
    { to: version, forgiven }: Part,
    { provenForMs: forMs }: Combination,
  ): Promise<WatchCheck> {
    return remember(this.#trials, fingerprint(member.id, version, forgiven), () =>
      this.#evaluate(member, { version, forgiven, evidence: { forMs } }),
    );
  }

  /** A member that has failed is asked what it would take, and not whether it would go back. */
  async #evaluate(member: WatchCheck, facts: Omit<ReleaseFacts, 'name'>): Promise<WatchCheck> {
    if (member.fault) return member;
    return this.#evaluator.evaluate({
      ...member,
      releaseTrial: { ...facts, name: releaseNameOf(member), keepsFailed: true },
    });
  }
}
