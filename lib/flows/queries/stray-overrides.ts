import { posix } from 'node:path';
import { readerOf } from '../../core/edits/targets/override-files.ts';
import { keyOf } from '../../core/model/application.ts';
import type { Context } from '../context.ts';
import type { InspectedWatch } from '../read/inspect.ts';

const FILES_ASKED_ABOUT = 50;

/**
 * An override file goes by its Application's name, so a renamed Application leaves its versions behind. For one that
 * would write such a file, this names those in its folder that no Application reads.
 */
export async function strayOverrides(
  context: Context,
  { instance, subject: { app, watch }, target }: InspectedWatch,
): Promise<string[]> {
  if (target.kind !== 'git' || watch.writeBack.method !== 'git' || watch.writeBack.target || !target.ownFile)
    return [];
  const { ownFile } = target;
  const workspace = await context.git.open(
    target.url,
    target.branch,
    await instance.access.gitLogin(app, target.url, watch.writeBack.secret),
  );
  const entries = await workspace.files
    .list(posix.dirname(ownFile).replace(/^\.$/, ''))
    .finally(() => workspace.close());
  const others = (entries ?? [])
    .map(({ name }) => posix.join(posix.dirname(ownFile), name))
    .filter((file) => file !== ownFile && /\.argocd-source-[^/]+\.yaml$/.test(file));
  const instances = [...context.openInstances(), ...context.openUnselected()];
  const hasOwn = entries?.some(({ name }) => name === posix.basename(ownFile));
  const found = others.slice(0, FILES_ASKED_ABOUT).map(async (file) => {
    const readers = await Promise.all(
      instances.map((one) => one.argocd.getApplication(readerOf(one, file)).catch(() => true)),
    );
    const fix = hasOwn
      ? `If that is gone, run: git rm ${file}`
      : `If this one was renamed from that, it has lost those versions. Run: git mv ${file} ${ownFile}`;
    return readers.some(Boolean)
      ? []
      : [
          `${file} is for the Application ${keyOf(readerOf(instance, file))}, which tagwire does not find. ${fix}`,
        ];
  });
  return (await Promise.all(found)).flat();
}
