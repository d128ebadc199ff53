import * as z from 'zod/mini';
import { formatPath } from '../edits/tree.ts';
import type { Path } from '../model/change.ts';
import { nearest } from '../model/words.ts';
import { OPERATORS } from './label-selector.ts';

/** The spec of an ImageUpdater resource. Its values are checked later, by the readers of the annotations. */

function fields<Shape extends z.core.$ZodLooseShape>(shape: Shape): z.ZodMiniObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  const unknown = (key: string): string => `has no field "${key}". Did you mean "${nearest(key, known)}"?`;
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? unknown(issue.keys[0] ?? '') : undefined),
  });
}

const text = z.nullish(z.string());
const texts = z.nullish(z.array(z.string()));
const flag = z.nullish(z.boolean());
const imageValues = z.nullish(fields({ name: text, tag: text, spec: text }));

const scope = {
  commonUpdateSettings: z.nullish(
    fields({
      updateStrategy: text,
      forceUpdate: flag,
      allowTags: text,
      ignoreTags: texts,
      pullSecret: text,
      platforms: texts,
    }),
  ),
  imagesVerification: z.nullish(
    fields({ enabled: flag, cosignKey: z.nullish(fields({ secretName: z.string(), key: z.string() })) }),
  ),
};

const pullRequest = fields({
  github: z.optional(z.unknown()),
  gitlab: z.optional(z.unknown()),
  labels: texts,
}).check(z.refine((forges) => 'github' in forges !== 'gitlab' in forges, 'needs either github or gitlab.'));

const writeBackConfig = z.nullish(
  fields({
    method: text,
    gitConfig: z.nullish(
      fields({ repository: text, branch: text, writeBackTarget: text, pullRequest: z.nullish(pullRequest) }),
    ),
  }),
);

const image = fields({
  alias: z.string(),
  imageName: z.string(),
  manifestTargets: z.nullish(
    fields({ helm: imageValues, kustomize: z.nullish(fields({ name: text })), plugin: imageValues }),
  ),
  ...scope,
});

const selecting = {
  namePattern: z.string(),
  labelSelectors: z.nullish(
    fields({
      matchLabels: z.nullish(z.record(z.string(), z.string())),
      matchExpressions: z.nullish(
        z.array(fields({ key: z.string(), operator: z.enum(OPERATORS), values: texts })),
      ),
    }),
  ),
};

const reference = fields({
  ...selecting,
  useAnnotations: flag,
  images: z.nullish(z.array(image)),
  writeBackConfig,
  ...scope,
}).check(
  z.refine(
    ({ useAnnotations, images }) => useAnnotations || images?.length,
    'needs images, or useAnnotations: true.',
  ),
);

/** Only what tells which Applications a reference selects, so that a broken resource can fail just those. */
export const SELECTING = z.object(selecting);

// Release 1.0 required `namespace`; later ones select in the resource's own.
export const SPEC = fields({
  applicationRefs: z.array(reference),
  writeBackConfig,
  namespace: text,
  ...scope,
});

export type UpdaterSpec = z.output<typeof SPEC>;
export type ApplicationRef = UpdaterSpec['applicationRefs'][number];
export type ImageConfig = z.output<typeof image>;

export function describeIssue(issue: z.core.$ZodIssue): string {
  const field = formatPath(['spec', ...(issue.path as Path)]);
  if (issue.code === 'invalid_type') return `${field} must be of type ${issue.expected}.`;
  if (issue.code === 'invalid_value') return `${field} must be one of ${issue.values.join(', ')}.`;
  return `${field} ${issue.message}`;
}
