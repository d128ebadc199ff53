import { invalidTarget } from '../../edits/faults.ts';
import { namesImage, type Tracked, type VersionValue, type YamlValue } from '../../edits/tracked.ts';
import { formatImage, formatVersion, parseImage, parseVersion } from '../../model/image.ts';

/** A tag, or the whole reference of the image. What is neither is not repeated, since it may be a secret. */
export function imageValue(tracked: Tracked, { origin, text }: YamlValue): VersionValue {
  const version = parseVersion(text);
  if (version || text === '') return { version, textOf: formatVersion };
  const { name, ...own } = parseImage(text) ?? {};
  if (name && namesImage(tracked, name))
    return { version: own, textOf: (next) => formatImage({ name, ...next }) };
  throw invalidTarget(
    `${origin} is neither a tag nor a reference to ${tracked.watch.name}. Correct the key in write-back-target.`,
  );
}
