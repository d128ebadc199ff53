import { within } from '../../core/model/batches.ts';
import type { NonEmpty } from '../../core/model/collections.ts';
import { ungatedInput } from '../../core/model/decision-input.ts';
import type { Decision } from '../../core/model/decision.ts';
import { SECOND } from '../../core/model/duration.ts';
import { asFault, type Verdict } from '../../core/model/fault.ts';
import type { Version } from '../../core/model/image.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { EMPTY_RECORD, type Pin } from '../../core/model/record.ts';
import { watchKey, type WatchId } from '../../core/model/watch-id.ts';
import type { Artifact } from '../../core/model/watch.ts';
import { Layers } from '../../core/settings/keys.ts';
import { selectionOf } from '../../core/settings/selection.ts';
import type { Context } from '../context.ts';
import { inspectTargets } from '../read/inspect.ts';
import { Evaluator } from './evaluator.ts';

const ANSWER_WITHIN_MS = 10 * SECOND;
const SETTINGS_UNREAD =
  'The registry has it, but the Application and its cosign-key cannot be read from here.';

/** What a pin of the version would come to. */
export interface PinTrial extends Verdict, Partial<Pick<Decision, 'to'>> {
  /** What could not be found out. */
  doubt?: string;
}

const trialOf = ({ reason, detail = '', to }: Decision): PinTrial => ({ reason, message: detail, to });

async function decideOnPin(
  context: Context,
  watch: WatchId,
  artifact: Artifact,
  pin: Pin,
): Promise<PinTrial> {
  const evaluator = new Evaluator(context);
  const checks = await within(ANSWER_WITHIN_MS / 2, inspectTargets(context, [watch]));
  const check = checks?.find(({ id }) => id === watchKey(watch));
  if (check) {
    // As if nothing ran, so that the registry is asked even about the current version.
    const located = { ...check.watch, chart: check.watch.chart ?? artifact.chart };
    const bare = {
      ...check,
      watch: located,
      status: { running: [] },
      inUse: true,
      record: { ...EMPTY_RECORD, pin },
    };
    const { decision, fault } = await evaluator.evaluate(bare);
    if (!decision) throw asFault(fault);
    return trialOf(decision);
  }
  const selection = selectionOf({ image: artifact.name, origin: '' }, new Layers([]));
  const [instance] = context.openInstances() as NonEmpty<Instance>;
  const input = { ...ungatedInput({ repository: artifact.repository, selection }, context.clock.now()), pin };
  return {
    ...trialOf((await evaluator.ask(instance.access, { artifact }, input)).decision),
    doubt: SETTINGS_UNREAD,
  };
}

/** Asks whether the registry has a version of a watch's image, and whether it passes `cosign-key`. It never fails. */
export async function tryPin(
  context: Context,
  watch: WatchId,
  artifact: Artifact,
  version: Version,
): Promise<PinTrial> {
  const bounded = context.withSignal(AbortSignal.timeout(ANSWER_WITHIN_MS));
  return decideOnPin(bounded, watch, artifact, { version, actor: '', at: 0 }).catch((error: unknown) => {
    const { reason, message } = asFault(error);
    const why =
      reason === 'out-of-time' ? 'The registry did not answer in time.' : context.redactor.redact(message);
    return { reason, message: why, doubt: why };
  });
}
