import { describePairing, isPaired, isVouchedFor } from '../../core/promotion/pairing.ts';
import { keyOf } from '../../core/model/application.ts';
import { anyOf } from '../../core/model/glob.ts';
import type { After } from '../../core/model/watch.ts';
import { parseSelector } from '../../core/settings/label-selector.ts';
import { noneFound, withinLimit } from '../../core/watches/upstream-faults.ts';
import {
  hasRepository,
  type KnownApplication,
  type PlacedSubject,
} from '../../core/watches/upstream-match.ts';
import type { Context } from '../context.ts';
import type { UpstreamSource } from './upstream-directory.ts';

/** Finds the upstreams that a watch does not name one by one: by a selector, or by the environment before its own. */

type Sources = ReadonlyMap<string, UpstreamSource>;

/** A team writes its own labels, so a tenant's Application counts for another project only where `allow` names it. */
async function mayJoin(
  sources: Sources,
  { instance, subject: { app } }: PlacedSubject,
  other: KnownApplication,
): Promise<boolean> {
  if (instance === other.instance && app.project === other.app.project) return true;
  const [own, theirs] = [instance, other.instance].map((name) => sources.get(name)?.instance.access);
  if (own?.allowsUpstream(app, { ...other.app, instance: other.instance })) return true;
  return !!((await own?.isTrusted(app)) && (await theirs?.isTrusted(other.app)));
}

export async function selectedUpstreams(
  sources: Sources,
  downstream: PlacedSubject,
  text: string,
): Promise<KnownApplication[]> {
  const selector = parseSelector(text);
  const matching = (
    await Promise.all([...sources.values()].map(({ directory }) => directory.select(selector)))
  ).flat();
  const verdicts = await Promise.all(matching.map((known) => mayJoin(sources, downstream, known)));
  const permitted = matching.filter((_, index) => verdicts[index]);
  if (permitted.length > 0)
    return withinLimit(permitted, 'promote-from-selector matches', 'Add a label to it.');
  const advice = 'Correct the labels, or permit the upstreams of other projects under "allow".';
  throw noneFound(
    `promote-from-selector "${text}" matches no Application that this one may be promoted from. ${advice}`,
    downstream,
    matching,
  );
}

/** `own` are the upstreams that the Application names itself. One of them in that environment is enough, as for copied images. */
export async function upstreamsAfter(
  { config, naming }: Context,
  sources: Sources,
  downstream: PlacedSubject,
  after: After,
  own: Promise<KnownApplication[]>,
): Promise<KnownApplication[]> {
  const { app, watch } = downstream.subject;
  const environment = config.environments.find(({ name }) => name === after.environment);
  // An instance that cannot have any of them is not asked, so that its outage holds nothing up.
  const mayHave = anyOf(environment?.match.instances ?? ['*']);
  const lists = [...sources.values()]
    .filter(({ instance }) => mayHave(instance.name))
    .map(async ({ directory }) => {
      const members = (await directory.inEnvironment(after.environment)).filter(
        (member) => isPaired(after, app, member.app) && hasRepository(member, watch, naming),
      );
      return Promise.all(members.map((member) => directory.get(keyOf(member.app))));
    });
  const paired = (await Promise.all(lists)).flat().filter((known) => known !== undefined);
  const verdicts = await Promise.all(
    paired.map(
      async (known) =>
        (!!environment && isVouchedFor(environment, app, known.app)) || mayJoin(sources, downstream, known),
    ),
  );
  const permitted = paired.filter((_, index) => verdicts[index]);
  if (permitted.length > 0 || (await own).some((known) => known.app.environment === after.environment))
    return withinLimit(
      permitted,
      `The environment ${after.environment} gives it`,
      'Choose a narrower "pairBy".',
    );
  throw noneFound(
    `No Application in the environment ${after.environment} has ${watch.name} and the same ${describePairing(after.pairBy, app)}, so nothing is promoted. Deploy it there, or correct "pairBy" of the environment ${app.environment}.`,
    downstream,
    paired,
  );
}
