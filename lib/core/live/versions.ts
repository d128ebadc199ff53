import { SECOND } from '../model/duration.ts';
import { parseImage, repositoryOf, type Naming, type Version } from '../model/image.ts';
import type { VersionRecord } from '../model/record.ts';

/** Which versions run, and whether something happened after a write. */

/** `images` are those of an Application's pods or templates. */
export function runningVersions(
  images: readonly string[] | undefined,
  repository: string,
  naming: Naming,
): Version[] {
  return (images ?? []).flatMap((text) => {
    const image = parseImage(text);
    if (!image || repositoryOf(image.name, naming) !== repository) return [];
    return [image.tag || image.digest ? { tag: image.tag, digest: image.digest } : { tag: 'latest' }];
  });
}

const withoutPrefix = (tag: string | undefined): string | undefined => tag?.replace(/^v(?=\d)/, '');

/** Pods may show only the tag or only the digest, and a chart may put a `v` before the tag. */
export function runsVersion(running: readonly Version[], { tag, digest }: Version): boolean {
  return running.some((other) =>
    digest && other.digest
      ? other.digest === digest
      : !!tag && withoutPrefix(other.tag) === withoutPrefix(tag),
  );
}

export const timeOf = (text: string | undefined): number | undefined => Date.parse(text ?? '') || undefined;

// The times of Kubernetes and Argo CD have whole seconds.
export const toSecond = (ms: number): number => ms - (ms % SECOND);

/** Whether it happened after our write. Of another's write the time is not known. */
export const followsWrite = ({ write, at }: VersionRecord, time: number): boolean =>
  !!write && time >= toSecond(at);
