import { kindOf } from '../../core/artifacts/index.ts';
import { decide } from '../../core/decision/decide.ts';
import { shutForWatch } from '../../core/gates/index.ts';
import { holdsAt } from '../../core/ledger/holds.ts';
import { placeOf, versionsDeployed } from '../../core/ledger/observe-target.ts';
import { automaticRollback, requestedRollback } from '../../core/ledger/rollback.ts';
import { hasReachedTarget, isRollback, setsVersion } from '../../core/ledger/versions.ts';
import { within } from '../../core/model/batches.ts';
import { fingerprint, remember } from '../../core/model/collections.ts';
import type { DecisionInput } from '../../core/model/decision-input.ts';
import { decided, type Decision } from '../../core/model/decision.ts';
import { SECOND } from '../../core/model/duration.ts';
import type { Access, Instance } from '../../core/model/ports/access.ts';
import type { Catalog } from '../../core/model/ports/catalog.ts';
import type { VersionRecord } from '../../core/model/record.ts';
import type { Subject } from '../../core/model/subject.ts';
import type { Upstream } from '../../core/model/upstream.ts';
import { reasonOfWait } from '../../core/model/waits.ts';
import { goesByTime } from '../../core/model/watch.ts';
import { digestThatRan } from '../../core/promotion/digest.ts';
import { artifactOf, wantedVersion, withFault, type WatchCheck } from '../../core/watches/watch-check.ts';
import { inTime, type Context } from '../context.ts';
import { requestApprovals } from './approvals.ts';
import { Catalogs, type CatalogRequest } from './catalog/catalogs.ts';
import { Upstreams } from './upstreams.ts';

// A rollback asks whether a fix is there already, but does not wait long for the answer.
const FIX_LOOKUP_MS = 2 * SECOND;

/** What is fetched of a version before it is written. */
export interface ImageDetails {
  digest?: string;
  labels?: Record<string, string>;
}

type Answer = Pick<WatchCheck, 'credential'> & { decision: Decision; catalog: Catalog };

type Evaluation = Pick<WatchCheck, 'credential' | 'input' | 'upstreams'> & { decision: Decision };

export function catalogRequestOf(check: Pick<WatchCheck, 'app' | 'watch' | 'reading'>): CatalogRequest {
  const { pullSecret, pullSecretCluster } = check.watch;
  return { app: check.app, artifact: artifactOf(check), pullSecret, pullSecretCluster };
}

function notInUse({ watch, inUse, reading, observation }: WatchCheck): Decision | undefined {
  if (inUse || observation?.inTemplates?.length || reading?.named || watch.forceUpdate) return undefined;
  const fix = 'Correct the name, or set force-update to "true".';
  return decided('not-in-use', `No pod runs ${watch.name}, and its target does not name it. ${fix}`);
}

/** Left out where it cannot matter, so that Applications which were written at different times share a decision. */
function lastWrittenTag({ record, watch }: WatchCheck): DecisionInput['written'] {
  if (!goesByTime(watch.selection)) return undefined;
  const entry = record.versions.findLast((one) => one.write && hasReachedTarget(one) && !isRollback(one));
  return entry?.version.tag ? { tag: entry.version.tag, at: entry.at } : undefined;
}

/** Decides for the watches of one batch. It reads each repository once per login, and no earlier than it was made. */
export class Evaluator {
  readonly upstreams: Upstreams;
  readonly #context: Context;
  readonly #now: number;
  readonly #catalogs: Catalogs;
  readonly #decisions = new Map<string, Promise<Decision>>();
  readonly #catalogOfWatch = new Map<string, Catalog>();

  /** `carried` are the upstreams that came with a sweep's shards. */
  constructor(context: Context, carried?: readonly Upstream[]) {
    this.upstreams = new Upstreams(context, (...lookup) => this.#digestOf(...lookup), carried);
    this.#context = context;
    this.#now = context.clock.now();
    this.#catalogs = new Catalogs(context, this.#now);
  }

  /** Adds the decision, or the fault of whatever could not be read. The watch's target has been observed. */
  async evaluate<Check extends WatchCheck>(check: Check): Promise<Check> {
    const input = this.#inputOf(check);
    try {
      return await inTime(this.#context, async () => {
        const evaluated = { ...check, input, ...(await this.#decide(check, input)) };
        const catalog = this.#catalogOfWatch.get(check.id);
        return catalog ? requestApprovals(this.#context, evaluated, catalog) : evaluated;
      });
    } catch (error) {
      return withFault({ ...check, input }, error);
    }
  }

  /** Asks the registry, with each login in turn until one may read it. */
  async ask(access: Access, request: CatalogRequest, asked: DecisionInput): Promise<Answer> {
    const { catalog: rules, display } = kindOf(request.artifact);
    const input = {
      ...asked,
      takesDigest: rules.takesDigest,
      repository: display.addressOf(request.artifact),
    };
    const { value, source } = await this.#catalogs.read(access, request, async (catalog, id) => {
      const decision = await remember(this.#decisions, fingerprint(id, input), () => decide(input, catalog));
      return { decision, catalog };
    });
    return { ...value, credential: source };
  }

  /** The digest is only for the ledger, so a registry that does not tell it stops no update. */
  async detailsOf(check: WatchCheck, wantsLabels: boolean): Promise<ImageDetails> {
    const { tag, digest } = wantedVersion(check) ?? {};
    const catalog = this.#catalogOfWatch.get(check.id);
    if (!tag || !catalog || check.decision?.reason === 'rolled-back') return { digest };
    return {
      digest: digest ?? (await catalog.confirm(tag).catch(() => undefined)),
      labels: wantsLabels ? (await catalog.describe([tag])).get(tag)?.labels : undefined,
    };
  }

  /** Whether the registry has told this batch that it lacks the tag. */
  missed(repository: string, tag: string): boolean {
    return this.#catalogs.missed(repository, tag);
  }

  async #digestOf({ access }: Instance, subject: Subject, entry: VersionRecord): Promise<string | undefined> {
    return (
      await this.#catalogs.read(access, catalogRequestOf(subject), (catalog) => digestThatRan(entry, catalog))
    ).value;
  }

  #inputOf(check: WatchCheck): DecisionInput {
    const { watch, status, record, paused, observation, reading } = check;
    const { pause, window, freeze } = this.#context.config;
    const inTarget = reading?.versions ?? [];
    const holds = observation ? holdsAt(record, placeOf(observation)) : record.holds;
    return {
      repository: watch.repository,
      takesDigest: kindOf(watch).catalog.takesDigest,
      selection: { ...watch.selection, dependencyRange: reading?.dependencyRange },
      rollout: watch.rollout,
      current: inTarget.length > 0 ? inTarget : observation ? versionsDeployed(observation) : status.running,
      readFrom: inTarget.length > 0 ? 'target' : 'pods',
      holds: holds.map(({ version, why, isFloor, reason }) => ({ version, why, isFloor, reason })),
      approvals: record.approvals?.filter(({ votes }) => votes.length > 0),
      together: watch.together,
      group: check.group,
      written: lastWrittenTag(check),
      paused,
      pin: record.pin,
      global: { pause, window, freeze },
      now: this.#now,
    };
  }

  /** What a person ordered comes first, then what stops the whole watch, then a rollback, then the policy. */
  async #decide(check: WatchCheck, input: DecisionInput): Promise<Evaluation> {
    const { watch, record, live } = check;
    const { pin, current } = input;
    const requested = requestedRollback(record, current);
    if (requested) return { decision: requested };
    const isPinDue = pin && !(current.length > 0 && current.every((one) => setsVersion([one], pin.version)));
    const waits = isPinDue ? [] : shutForWatch(input);
    const early = waits[0]
      ? { ...decided(reasonOfWait(waits[0]), undefined, current[0]), waits }
      : notInUse(check);
    if (early) return { decision: early };
    const rollback = !pin && live && automaticRollback(record, watch.rollout, live.state);
    if (!rollback) return this.#askFor(check, input);
    const fix = await within(
      FIX_LOOKUP_MS,
      this.#askFor(check, input).catch(() => undefined),
    );
    return fix?.decision.reason === 'newer-version' ? fix : { decision: rollback };
  }

  async #askFor(check: WatchCheck, asked: DecisionInput): Promise<Evaluation> {
    const [{ access }, request] = [check.instance, catalogRequestOf(check)];
    const reference = check.watch.rollout.cosignKey;
    const cosignKey = reference && (await access.secretValue(check.app, reference));
    const { upstreams, facts } = (await this.upstreams.factsFor(check, asked.current)) ?? {};
    const input = { ...asked, upstreams: facts };
    const { catalog, ...answer } = await this.ask(access, request, { ...input, cosignKey });
    this.#catalogOfWatch.set(check.id, catalog);
    return { ...answer, input, upstreams };
  }
}
