import { ARTIFACT_KINDS, kindOf } from '../artifacts/index.ts';
import type { Deployed, Shown } from '../artifacts/kind.ts';
import { keyOf, type ApplicationSummary, type OneApplication } from '../model/application.ts';
import type { Naming } from '../model/image.ts';
import type { RolloutStatus } from '../model/live.ts';
import type { Subject } from '../model/subject.ts';
import type { Upstream } from '../model/upstream.ts';
import { unwatchedAlias, watchKey } from '../model/watch-id.ts';
import type { Sibling, Watch } from '../model/watch.ts';
import { Layers } from '../settings/keys.ts';
import { selectionOf } from '../settings/selection.ts';

/** Finds, in an Application that a watch is promoted from, the artifact that stands for the watch's own. */

/** An Application, and which artifacts it has. */
export interface Member extends Deployed {
  app: ApplicationSummary;
  /** The repositories in its lists, whether or not their settings are valid. */
  listed: string[];
}

/** In a repository that many services share, a revision goes by the Application's images and charts. */
export function hasRepository(member: Member, watch: Watch, naming: Naming): boolean {
  const runs = (one: Watch): boolean => kindOf(one).running.unwatched(member, one, naming).running.length > 0;
  if (!watch.siblings) return member.listed.includes(watch.repository) || runs(watch);
  const promoted = watch.siblings.filter(({ isPromoted }) => isPromoted);
  const hasSibling = ({ repository }: Sibling): boolean =>
    member.listed.includes(repository) ||
    Object.values(ARTIFACT_KINDS).some(
      ({ running }) =>
        running.unwatched(member, { ...watch, repository, name: repository }, naming).running.length > 0,
    );
  return runs(watch) && (promoted.length === 0 || promoted.some(hasSibling));
}

/** An Application, watched or not, with what is needed to use it as an upstream. */
export interface KnownApplication extends Member {
  instance: string;
  instanceId: string;

  status: RolloutStatus;
  readAt: number;
  subjects: Subject[];
  /** Its environment names verifications, or its settings might if they could be read. */
  mayNeedVerifying?: boolean;
}

/** A watch, and the name of its instance. */
export interface PlacedSubject {
  instance: string;
  subject: Subject;
}

export const applicationOf = ({ instance, subject }: PlacedSubject): OneApplication => ({
  instance,
  application: keyOf(subject.app),
  environment: subject.app.environment,
});

export const idOfWatch = (one: PlacedSubject): string =>
  watchKey({ ...applicationOf(one), alias: one.subject.watch.alias });

/** Stands for the image or chart in an Application that does not watch it. */
function unwatchedSubject(
  { instanceId, app, status, readAt }: KnownApplication,
  { kind, name, repository }: Watch,
  shown: Pick<Shown, 'running' | 'shownBy' | 'checkout'>,
): Subject {
  const selection = selectionOf({ image: name, origin: '' }, new Layers([]));
  const placement = { helm: {}, kustomize: {}, plugin: { as: 'env' } } as const;
  const watch = {
    alias: unwatchedAlias(repository),
    kind,
    name,
    repository,
    selection,
    rollout: { pause: false },
    placement,
  };
  const reading = { versions: [], named: true, origin: '', places: [], files: [], notes: [] };
  return {
    instanceId,
    app,
    watch: { ...watch, writeBack: { method: 'argocd' }, forceUpdate: false },
    status: { ...status, ...shown },
    inUse: true,
    where: { kind: 'spec', reading },
    fingerprint: '',
    readAt,
  };
}

/** By repository, or else by alias, for teams that copy images to a production registry. */
export function matchArtifact(known: KnownApplication, watch: Watch, naming: Naming): Upstream {
  const ofRepository = known.subjects.filter((other) => other.watch.repository === watch.repository);
  const hasAlias = (other: Subject): boolean => other.watch.alias === watch.alias;
  const shown = kindOf(watch).running.unwatched(known, watch, naming);
  const mayBeCopied = (other: Subject): boolean =>
    hasAlias(other) && other.watch.kind === watch.kind && kindOf(watch).catalog.mayBeCopied;
  const watched =
    ofRepository.find(hasAlias) ??
    ofRepository[0] ??
    (shown.running.length === 0 ? known.subjects.find(mayBeCopied) : undefined);
  const runsOthersOnly = !watched && known.images.length > 0 && !hasRepository(known, watch, naming);
  const upstream = { instance: known.instance, subject: watched ?? unwatchedSubject(known, watch, shown) };
  return {
    ...upstream,
    id: idOfWatch(upstream),
    isWatched: !!watched,
    isUnverifiable:
      (!watched &&
        (known.mayNeedVerifying ||
          (watch.siblings && known.subjects.some((one) => one.watch.rollout.verify)))) ||
      undefined,
    runsOthersOnly: runsOthersOnly || undefined,
  };
}
