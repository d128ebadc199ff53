import { applyEditors } from '../edits/batch.ts';
import { Draft } from '../edits/draft.ts';
import { buildsOn } from '../edits/targets/kustomization.ts';
import type { Tracked } from '../edits/tracked.ts';
import type { OneApplication } from '../model/application.ts';
import { fingerprint } from '../model/collections.ts';
import { Fault, mentionsOf } from '../model/fault.ts';
import type { Edit, Files, GitTarget, Reading } from '../model/target.ts';
import type { Watch } from '../model/watch.ts';
import type { Update } from './update.ts';

/** An Application may take its version from a file that it does not write, such as a chart's values or a base. */

/** The watch as if it wrote its own override file, whose reading shows the version that the files beneath give it. */
export const asInGit = (watch: Watch): Watch =>
  watch.writeBack.method === 'git' ? watch : { ...watch, writeBack: { method: 'git' } };

/** Whether these edits would change the version that the watch gets. `before` is its reading without them. */
export async function isMovedBy(
  edits: readonly Edit[],
  files: Files,
  reader: { tracked: Tracked; target: GitTarget; before: Reading },
): Promise<boolean> {
  const { tracked, target, before } = reader;
  if (
    before.versions.length === 0 &&
    (await Promise.all(edits.map(({ path }) => buildsOn(files, tracked, path)))).includes(true)
  )
    return true;
  const draft = new Draft(files);
  await applyEditors(draft, [() => Promise.resolve([...edits])]);
  return fingerprint((await target.read(draft)).versions) !== fingerprint(before.versions);
}

export function faultOfBystander({ reading }: Update, bystander: OneApplication): Fault {
  const sentence = (who: string): string =>
    `${who} takes its version from ${reading?.origin} too, and would get this one past its gates. Write to a file that only this Application reads, or set the version in that one's own.`;
  const mentions = mentionsOf([bystander], sentence('Another Application'));
  return new Fault('target-conflict', sentence(bystander.application), { mentions });
}
