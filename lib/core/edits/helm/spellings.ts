import type { Path, PathStep } from '../../model/change.ts';
import { isMapping, parseValuePath, textAt, valueAt } from '../tree.ts';

/** The keys under which charts commonly keep the parts of an image. */

const plain = (key: PathStep | undefined): string =>
  String(key ?? '')
    .toLowerCase()
    .replaceAll(/[_-]/g, '');

const NAME_KEY = /^(.*?)(?:image)?(?:repository|repo|imagename|image)$/;

/** What a name's key shares with the keys that go with it: `init` of `initImage`. Undefined for any other key. */
export const stemOf = (key: string): string | undefined =>
  plain(key) === 'name' ? '' : NAME_KEY.exec(plain(key))?.[1];

export const isRepositoryKey = (key: string): boolean => /repo(?:sitory)?$/.test(plain(key));
export const isBareNameKey = (key: string): boolean => plain(key) === 'name';
export const isTagKey = (key: string): boolean => /(?:tag|version)$/.test(plain(key));
export const isDigestKey = (key: string): boolean => /(?:digest|(?:^|image)sha(?:256)?)$/.test(plain(key));
export const isRegistryKey = (key: string): boolean => /(?:registry|^hub)$/.test(plain(key));

/** `image`, `sidecarImage`, `images.web` and the like. */
export const isImagePath = (path: Path): boolean =>
  /images?$/.test(plain(path.at(-1))) || plain(path.at(-2)).endsWith('images');

const PARTS = {
  tag: ['imagetag', 'tag', 'imageversion', 'version'],
  digest: ['imagedigest', 'digest', 'imagesha', 'sha', 'sha256'],
  registry: ['imageregistry', 'registry', 'hub', 'defaultregistry'],
};

/** The key of a block that holds this part of the image with that stem. */
export function keyOfPart(block: unknown, stem: string, part: keyof typeof PARTS): string | undefined {
  const keys = isMapping(block) ? Object.keys(block) : [];
  const scalars = keys.filter((key) => valueAt(block, [key]) === null || textAt(block, [key]) !== undefined);
  return PARTS[part].map((word) => scalars.find((key) => plain(key) === stem + word)).find(Boolean);
}

/** The stem of a tag's key: `init` of `initImageTag`. */
export const stemOfTag = (key: string): string => plain(key).replace(/(?:image)?(?:tag|version)$/, '');

/** Registries that stand in for those of all the blocks of a chart. */
export const GLOBAL_REGISTRIES = ['imageRegistry', 'image.registry', 'registry', 'hub'].map((path) =>
  parseValuePath(`global.${path}`),
);

/** Tags that the blocks of a chart fall back to. */
export const SHARED_TAGS = [
  'global.image.tag',
  'global.imageTag',
  'global.tag',
  'images.tag',
  'image.tag',
  'imageTag',
].map(parseValuePath);

/** A name with a template or a variable in it. */
export const TEMPLATED = /[$<{]/;
