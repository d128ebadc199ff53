import { Fault } from '../model/fault.ts';
import { oneLine } from '../model/words.ts';
import { splitImage, withinLimits, type ListedArtifact } from './image-list.ts';
import type { Key, Layer } from './keys.ts';
import type { ApplicationRef, ImageConfig } from './updater-spec.ts';
import type { UpdaterClaim } from './updaters.ts';

/** An ImageUpdater resource's fields, as layers of the settings that the annotations have too. */

type Fields = Pick<ApplicationRef, 'commonUpdateSettings' | 'writeBackConfig' | 'imagesVerification'> &
  Pick<ImageConfig, 'manifestTargets'>;

interface Scope {
  fields: Fields;
  origin: string;
}

type Field = [Key, path: string, value: string | string[] | boolean | null | undefined];

function settingFields({ commonUpdateSettings: common, writeBackConfig: config }: Fields): Field[] {
  const git = config?.gitConfig;
  const request = git?.pullRequest;
  return [
    ['update-strategy', 'commonUpdateSettings.updateStrategy', common?.updateStrategy || undefined],
    ['force-update', 'commonUpdateSettings.forceUpdate', common?.forceUpdate],
    ['allow-tags', 'commonUpdateSettings.allowTags', common?.allowTags === '' ? 'any' : common?.allowTags],
    ['ignore-tags', 'commonUpdateSettings.ignoreTags', common?.ignoreTags],
    ['pull-secret', 'commonUpdateSettings.pullSecret', common?.pullSecret],
    ['platforms', 'commonUpdateSettings.platforms', common?.platforms],
    ['write-back-method', 'writeBackConfig.method', config?.method],
    ['git-repository', 'writeBackConfig.gitConfig.repository', git?.repository],
    ['git-branch', 'writeBackConfig.gitConfig.branch', git?.branch],
    ['write-back-target', 'writeBackConfig.gitConfig.writeBackTarget', git?.writeBackTarget],
    [
      'pull-request',
      'writeBackConfig.gitConfig.pullRequest',
      request && ('github' in request ? 'github' : 'gitlab'),
    ],
    ['pull-request-labels', 'writeBackConfig.gitConfig.pullRequest.labels', request?.labels],
  ];
}

function targetFields({ helm, kustomize, plugin }: NonNullable<Fields['manifestTargets']>): Field[] {
  return [
    ...(['name', 'tag', 'spec'] as const).flatMap((part): Field[] => [
      [`helm.image-${part}`, `manifestTargets.helm.${part}`, helm?.[part]],
      [`plugin.image-${part}`, `manifestTargets.plugin.${part}`, plugin?.[part]],
    ]),
    ['kustomize.image-name', 'manifestTargets.kustomize.name', kustomize?.name],
  ];
}

function layerOf({ fields, origin }: Scope): Layer {
  const given = settingFields(fields).filter(([, , value]) => value !== undefined && value !== null);
  // `manifestTargets` counts as a whole, so that no annotation mixes its paths in.
  const targets = fields.manifestTargets ? targetFields(fields.manifestTargets) : [];
  return Object.fromEntries(
    [...given, ...targets].map(([key, path, value]) => [
      key,
      {
        value: typeof value === 'boolean' ? String(value) : (value ?? undefined),
        origin: `${origin}.${path}`,
      },
    ]),
  );
}

function verificationOf(scopes: readonly Scope[], namespace: string): Layer {
  const blocks = scopes.flatMap(({ fields: { imagesVerification: block }, origin }) =>
    block ? [{ ...block, origin: `${origin}.imagesVerification` }] : [],
  );
  const [deciding] = blocks;
  if (!deciding) return {};
  if (deciding.enabled === false) return { 'cosign-key': { value: undefined, origin: deciding.origin } };
  const { cosignKey, origin } = blocks.find((block) => block.cosignKey) ?? deciding;
  if (!cosignKey)
    throw new Fault('invalid-settings', `${origin} has no cosignKey. Add one, or set enabled to false.`, {
      origin,
    });
  return { 'cosign-key': { value: `secret:${namespace}/${cosignKey.secretName}#${cosignKey.key}`, origin } };
}

/** How the origin of each of a resource's settings begins. The path of its field follows. */
export const updaterOrigin = (key: string): string => `ImageUpdater ${key}`;

const referenceOrigin = ({ key, index }: UpdaterClaim): string =>
  `${updaterOrigin(key)} spec.applicationRefs[${index}]`;

export const defersToAnnotations = ({ spec, index }: UpdaterClaim): boolean =>
  !!spec?.applicationRefs[index]?.useAnnotations;

/** Undefined where the claim leaves the list to the annotations. */
export function claimedImages(claim: UpdaterClaim): ListedArtifact[] | undefined {
  const reference = claim.spec?.applicationRefs[claim.index];
  if (defersToAnnotations(claim)) return undefined;
  const images = (reference?.images ?? []).map(({ alias, imageName }, index) => ({
    alias,
    ...splitImage(imageName),
    origin: `${referenceOrigin(claim)}.images[${index}].imageName`,
  }));
  return withinLimits(images, referenceOrigin(claim));
}

/** The layers for one image, the most specific first. With `useAnnotations` there is only verification. */
export function claimedLayers(claim: UpdaterClaim, alias: string): Layer[] {
  const { spec, index, key, namespace } = claim;
  const reference = spec?.applicationRefs[index];
  if (!spec || !reference) return [];
  const scopes: Scope[] = [
    { fields: reference, origin: referenceOrigin(claim) },
    { fields: spec, origin: `${updaterOrigin(key)} spec` },
  ];
  if (reference.useAnnotations) return [verificationOf(scopes, namespace)];
  const position = reference.images?.findIndex((image) => oneLine(image.alias) === alias) ?? -1;
  scopes.unshift({
    fields: reference.images?.[position] ?? {},
    origin: `${referenceOrigin(claim)}.images[${position}]`,
  });
  return [verificationOf(scopes, namespace), ...scopes.map(layerOf)];
}
