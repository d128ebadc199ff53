import { sameRepository } from '../../edits/sources.ts';
import { applicationTarget } from '../../edits/targets/application.ts';
import type { Tracked } from '../../edits/tracked.ts';
import type { ObjectMeta } from '../../model/application.ts';
import { invalidAt } from '../../model/fault.ts';
import { normaliseGitUrl } from '../../model/git-url.ts';
import { isCommitId, REVISION, type SourceCheckout } from '../../model/revision.ts';
import type { Watch } from '../../model/watch.ts';
import type { ListedArtifact } from '../../settings/image-list.ts';
import { isOff, OFF, readAt, type Layer } from '../../settings/keys.ts';
import { PREFIX, PROMOTE_REVISION } from '../../settings/prefixes.ts';
import { readFlag } from '../../settings/values.ts';
import type { ArtifactKind, Shown } from '../kind.ts';
import { checkoutOfSource } from './checkouts.ts';
import { checkLayout, inspectRevision, revisionSource } from './source.ts';

/** The settings that choose among tags, or that say where in a source an image is. */
const FOREIGN_KEYS =
  /^(?:update-strategy|allow-.*|ignore-tags|sort-key|platforms|pin-digest|force-update|carry-parameters|cosign-key|pull-secret.*|source-repository|commit-from-tag|(?:helm|kustomize|plugin)\..*)$/;

function revisionLayers(own: Layer, general: Layer): Layer[] {
  const misplaced = Object.entries(own).find(([key]) => FOREIGN_KEYS.test(key));
  if (misplaced) throw invalidAt(misplaced[1].origin, 'It means nothing for a revision. Remove it.');
  return [
    own,
    Object.fromEntries(
      Object.entries(general).filter(([key]) => !FOREIGN_KEYS.test(key) && key !== 'source'),
    ),
  ];
}

function listedRevision(annotations: ObjectMeta['annotations']): ListedArtifact[] {
  const origin = PREFIX + PROMOTE_REVISION;
  const text = String(annotations?.[origin] ?? OFF);
  return isOff(text) || !readAt(origin, () => readFlag(text.trim()))
    ? []
    : [{ alias: REVISION, image: REVISION, origin }];
}

/** Its commits rank in the order of its catalog. Without an upstream it is only watched, so it needs no target in git. */
const adapt = ({ rollout, ...watch }: Watch): Watch => ({
  ...watch,
  selection: { ...watch.selection, strategy: 'newest-push' },
  rollout: {
    ...rollout,
    cosignKey: undefined,
    environment: rollout.environment && { ...rollout.environment, cosignKeys: undefined },
  },
  writeBack: rollout.promotion ? watch.writeBack : { method: 'argocd' },
});

const shownIn = (checkout: SourceCheckout | undefined): Pick<Shown, 'running' | 'shownBy' | 'checkout'> => ({
  running: checkout?.running ? [checkout.running] : [],
  shownBy: 'source',
  checkout,
});

function revisionShown(tracked: Tracked): Shown {
  const checkout = checkoutOfSource(tracked.app, revisionSource(tracked));
  if (tracked.watch.rollout.promotion) checkLayout(tracked.watch, checkout);
  const builtFrom = { repository: checkout.url, commitPattern: '^(.+)$' };
  return { ...shownIn(checkout), watch: { ...tracked.watch, name: checkout.url, builtFrom }, inUse: true };
}

export const revisionKind: ArtifactKind = {
  settings: {
    list: PROMOTE_REVISION,
    isKnownToImageUpdater: false,
    entries: listedRevision,
    artifactOf: () => ({ name: REVISION, repository: REVISION }),
    nameOf: (name) => ({ name, repository: name === REVISION ? REVISION : undefined }),
    layers: revisionLayers,
    ignoredTargets: ['helmvalues', 'kustomization', 'override'],
    check: () => {},
    adapt,
  },
  catalog: {
    isLocated: () => true,
    read: (_artifact, readers) => readers.upstreams(),
    listingOf: ({ name }) => `git/${normaliseGitUrl(name)}`,
    repositoryOfPush: (pushed) => pushed,
    isPushed: () => false,
    takesDigest: false,
    hasFlavours: false,
    mayBeCopied: false,
  },
  running: {
    shown: revisionShown,
    unwatched: ({ checkouts }, { name }) => shownIn(checkouts.find(({ url }) => sameRepository(url, name))),
  },
  editor: {
    source: revisionSource,
    inspect: inspectRevision,
    locateInGit: (tracked) => applicationTarget(tracked, revisionSource(tracked)),
    valueInYaml: (_tracked, { text }) => ({
      version: isCommitId(text) ? { tag: text.toLowerCase() } : undefined,
      textOf: ({ tag = '' }) => tag,
    }),
    isSetByValues: false,
    repositoryAdvice: "to the repository that holds the Application's manifest",
  },
  display: {
    label: 'revision',
    runs: 'runs',
    addressOf: ({ name }) => normaliseGitUrl(name),
    isNamed: ({ name }, written) => written === REVISION || sameRepository(name, written),
  },
};
