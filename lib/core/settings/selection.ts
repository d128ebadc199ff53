import { chartKey, parseChartUrl } from '../model/chart.ts';
import { invalidSettings } from '../model/fault.ts';
import { isTag, type Naming } from '../model/image.ts';
import type { Artifact, Selection, Watch } from '../model/watch.ts';
import { parseConstraint } from '../selection/constraint.ts';
import { repositoryNamed, splitImage, type ListedArtifact } from './image-list.ts';
import { Layers, readAt } from './keys.ts';

/** The flags of `tagwire test`. A list may also be one text with commas. */
export interface SelectionFlags {
  image: string;
  strategy?: string;
  constraint?: string;
  allowTags?: string;
  ignoreTags?: string | readonly string[];
  platforms?: string | readonly string[];
  sortKey?: string;
}

function checkConstraint({ strategy, constraint }: Selection, image: string): void {
  if (strategy === 'semver' && constraint !== undefined) parseConstraint(constraint);
  if (strategy === 'digest' && !isTag(constraint ?? '')) {
    throw invalidSettings(
      `The digest strategy follows one tag. Name it after the image, as in "${image}:latest".`,
    );
  }
}

export function selectionOf(
  { image, constraint, origin }: Omit<ListedArtifact, 'alias'>,
  layers: Layers,
): Selection {
  const selection = {
    strategy: layers.get('update-strategy') ?? 'semver',
    constraint,
    allowTags: layers.get('allow-tags'),
    ignoreTags: layers.get('ignore-tags') ?? [],
    sortKey: layers.get('sort-key'),
    platforms: layers.get('platforms') ?? [],
    pinDigest: layers.get('pin-digest') ?? false,
    allowDowngrade: layers.get('allow-downgrade') ?? false,
  };
  readAt(origin, () => checkConstraint(selection, image));
  return selection;
}

/** Fails with `invalid-settings`, naming the flag. */
export function parseSelection(flags: SelectionFlags, naming: Naming): Artifact & Pick<Watch, 'selection'> {
  const { image, constraint } = splitImage(flags.image);
  const chart = parseChartUrl(image);
  const repository = chart ? chartKey(image) : repositoryNamed(image, naming);
  const layers = new Layers([
    {
      'update-strategy': { value: flags.strategy, origin: '--update-strategy' },
      'allow-tags': { value: flags.allowTags, origin: '--allow-tags' },
      'ignore-tags': { value: flags.ignoreTags?.toString(), origin: '--ignore-tags' },
      platforms: { value: flags.platforms?.toString(), origin: '--platforms' },
      'sort-key': { value: flags.sortKey, origin: '--sort-key' },
    },
  ]);
  const listed = flags.constraint
    ? { image, constraint: flags.constraint.trim(), origin: '--semver-constraint' }
    : { image, constraint, origin: flags.image };
  return {
    kind: chart ? 'chart' : 'image',
    name: image,
    repository,
    chart,
    selection: selectionOf(listed, layers),
  };
}
