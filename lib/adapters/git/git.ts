import type { GitConfig } from '../../config/git.ts';
import type { Git, GitLogin } from '../../core/model/ports/git.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import { parseCommitTemplate } from '../../core/templates/index.ts';
import { createClouds, type Clouds } from '../cloud/clouds.ts';
import { KeptAnswers } from '../forges/conditional.ts';
import { resolveBranch, resolveRevision } from './branches.ts';
import { deliverProposals } from './deliver.ts';
import { DEFAULT_TEMPLATE } from './message.ts';
import { openGitSession, type GitDependencies, type GitSession } from './session.ts';
import { trySideBranch } from './side-branch.ts';
import { Snapshot } from './snapshot.ts';

/** Git over HTTP and SSH, with no git program. `clouds` gives the tokens of Azure's logins. */
export function createGit(
  config: GitConfig,
  platform: Platform,
  clouds: Clouds = createClouds({}, platform),
): (signal?: AbortSignal) => Git {
  const template = config.commitMessageTemplate ?? DEFAULT_TEMPLATE;
  const shared: GitDependencies = {
    config,
    platform,
    clouds,
    servers: new Map(),
    answers: new KeptAnswers(),
    commitText: parseCommitTemplate(template),
  };
  const needsLabels = /\.Labels\b/.test(template);
  return (signal) => ({ needsLabels, ...operations({ ...shared, signal }) });
}

function operations(shared: GitDependencies): Omit<Git, 'needsLabels'> {
  async function briefly<T>(
    url: string,
    login: GitLogin,
    use: (session: GitSession) => Promise<T>,
  ): Promise<T> {
    const session = await openGitSession(shared, url, login);
    return use(session).finally(() => session.remote.close());
  }

  return {
    head: (url, branch, login) => briefly(url, login, (session) => resolveBranch(session, branch)),

    resolve: (url, revision, login) => briefly(url, login, (session) => resolveRevision(session, revision)),
    async browse(url, id, login) {
      const { objects, remote } = await openGitSession(shared, url, login);
      const close = (): void => remote.close();
      try {
        return { files: await Snapshot.of(objects, id), close };
      } catch (error) {
        close();
        throw error;
      }
    },
    contains: (url, login, tip, commit) =>
      briefly(url, login, ({ objects }) => objects.contains(tip, commit)),
    trySideBranch: (url, base, login, proposal) =>
      briefly(url, login, (session) => trySideBranch(session, base, proposal)),

    async probePush(url, login) {
      // A write reads first, and over SSH both share a connection.
      await briefly(url, login, ({ remote }) => remote.refs(['HEAD']).then(() => remote.beginPush()));
    },

    async open(url, revision, login) {
      const session = await openGitSession(shared, url, login);
      const close = (): void => session.remote.close();
      try {
        const { branch, commit } = await resolveBranch(session, revision);
        const snapshot = await Snapshot.of(session.objects, commit);
        return {
          branch,
          commit,
          files: snapshot,
          close,
          deliver: (all) => deliverProposals(session, { branch, snapshot }, all),
        };
      } catch (error) {
        close();
        throw error;
      }
    },
  };
}
