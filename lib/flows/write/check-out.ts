import type { SourceReader } from '../../core/edits/source-reader.ts';
import { sameRepository } from '../../core/edits/sources.ts';
import type { EditContext } from '../../core/edits/tracked.ts';
import { fixedSideBranch } from '../../core/ledger/side-branch.ts';
import { proposedEntry } from '../../core/ledger/versions.ts';
import { asFault, Fault } from '../../core/model/fault.ts';
import type { Version } from '../../core/model/image.ts';
import type { Files, GitTarget, Reading } from '../../core/model/target.ts';
import { filesMeant } from '../../core/watches/files-meant.ts';
import { locate } from '../../core/watches/locate.ts';
import { gitLoginOf } from '../lanes.ts';
import type { TargetRead } from '../read/observe.ts';
import { permitOwnFile } from './other-readers.ts';
import { permitBaseBranch } from './permissions.ts';
import { Round } from './round.ts';
import type { Checkout, GitUpdate, Update } from '../../core/writing/update.ts';

export interface GitTargetRead extends Pick<Checkout, 'reads' | 'readsMore'> {
  reading?: Reading;
  fault?: Fault;
}

/** The update's git target, which now also sees the charts outside the branch, and what the ledger has. */
const gitTargetOf = ({ application, watch }: Update, context: EditContext): GitTarget =>
  locate(application, watch, context) as GitTarget;

/** Reads an update's git target, and notes what that rests on. */
export async function readGitTarget(round: Round, update: Update, files: Files): Promise<GitTargetRead> {
  const [reads, otherSources] = [new Set<string>(), new Set<string>()];
  const watchedFiles: Files = {
    read: (path) => (reads.add(path), files.read(path)),
    readBytes: async (path) => (reads.add(path), files.readBytes?.(path)),
    list: (directory) => (reads.add(directory), files.list(directory)),
  };
  const { reader, ...context } = round.editContext(update);
  const watchedReader: SourceReader | undefined = reader && {
    ...reader,
    fromGit: (source, extraction) => (otherSources.add(source.repoURL), reader.fromGit(source, extraction)),
  };
  const target = gitTargetOf(update, { ...context, reader: watchedReader });
  const outcome = await target.read(watchedFiles).then(
    (reading) => ({ reading }),
    (error: unknown) => ({ fault: asFault(error) }),
  );
  const readsMore = [...otherSources].some((url) => sameRepository(url, target.url));
  return { ...outcome, reads: [...reads].sort(), readsMore };
}

/** People win on a target branch too. Its base never shows what we wrote there, so the branch itself is read. */
async function readSideBranch(
  round: Round,
  { record, watch, checkout }: GitUpdate,
): Promise<Version[] | undefined> {
  const branch = proposedEntry(record)?.proposal?.branch;
  if (!branch || branch !== fixedSideBranch(watch)) return undefined;
  try {
    const { files } = await round.workspace(checkout.target, checkout.login, branch);
    return (await checkout.target.read(files)).versions;
  } catch (error) {
    // A branch that was deleted is made anew.
    if (asFault(error).reason === 'not-a-branch') return undefined;
    throw error;
  }
}

/** Leaves out folders, and files that are missing or cannot be opened. */
async function existing(files: Files, paths: readonly string[]): Promise<string[]> {
  const texts = await Promise.all(paths.map((path) => files.read(path).catch(() => undefined)));
  return paths.filter((_, index) => texts[index] !== undefined);
}

/** Opens the lane's branch and reads the target. Nothing of a file that the Application may not write is kept. */
export async function checkOut(
  round: Round,
  update: Update,
): Promise<{ checkedOut: GitUpdate; read?: TargetRead }> {
  const target = gitTargetOf(update, round.editContext(update));
  const login = await gitLoginOf(update, target.url);
  const policy = await update.instance.access.writePolicy(update.app, login);
  await permitBaseBranch(round.context.git, update, { target, login, policy }, round.branch ?? '');
  const workspace = await round.workspace(target, login);
  const { reads, readsMore, reading, fault } = await readGitTarget(round, update, workspace.files);
  const checkedOut = { ...update, fault, checkout: { target, login, workspace, policy, reads, readsMore } };
  if (!reading) {
    if (policy.id && !fault?.retryable) {
      policy.permitFiles(
        filesMeant(update.application, update.watch, await existing(workspace.files, reads)),
        target.ownFile,
      );
    }
    return { checkedOut };
  }
  policy.permitFiles(reading.files, target.ownFile);
  await permitOwnFile(round, checkedOut, reading);
  const onSideBranch = await readSideBranch(round, checkedOut);
  return { checkedOut, read: { reading, head: workspace.commit, onSideBranch } };
}
