import type { GitConfig } from '../../config/git.ts';
import type { ForgeAccess } from '../forges/api.ts';
import { Fault } from '../../core/model/fault.ts';
import { parseGitUrl, type GitUrl } from '../../core/model/git-url.ts';
import type { GitLogin } from '../../core/model/ports/git.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import type { CommitText } from '../../core/templates/index.ts';
import { KeptAnswers } from '../forges/conditional.ts';
import { createLoginClient } from './login/client.ts';
import { loginField } from './login/fields.ts';
import { namedApiUrl } from './login/github-app.ts';
import type { LoginContext } from './login/source.ts';
import { ObjectStore } from './object-store.ts';
import { createHttpTransport, type KnownServers } from './remote/http.ts';
import { Remote } from './remote/remote.ts';

/** What sessions share. All but the signal lasts as long as the process. */
export interface GitDependencies {
  config: GitConfig;
  platform: Platform;
  clouds: LoginContext['clouds'];
  servers: KnownServers;
  answers: KeptAnswers;
  commitText: CommitText;
  signal?: AbortSignal;
}

/** One repository under one login, until its remote is closed. */
export interface GitSession extends Pick<GitDependencies, 'config' | 'platform' | 'commitText' | 'signal'> {
  url: GitUrl;
  remote: Remote;
  objects: ObjectStore;
  commitMethod: GitConfig['commitMethod'];
  /** Fails with `forge-refused` if the login has no token. */
  forge(): Promise<ForgeAccess>;
}

export async function openGitSession(
  shared: GitDependencies,
  address: string,
  login: GitLogin,
): Promise<GitSession> {
  const { config, platform, clouds, servers, commitText, signal } = shared;
  const url = parseGitUrl(address);
  const host = config.hosts.find((entry) => [url.host, url.hostname].includes(entry.host.toLowerCase()));
  const context = { url, login, apiUrl: host?.apiUrl, platform, clouds };
  const client = createLoginClient(context, signal);
  const knownHosts = `${login.knownHosts ?? ''}\n${config.knownHosts ?? ''}`;
  const remote = new Remote(
    url.protocol === 'ssh'
      ? (await import('./remote/ssh.ts')).createSshTransport(url, login, knownHosts, signal)
      : createHttpTransport(url, client, servers),
  );

  async function forge(): Promise<ForgeAccess> {
    if (!(await client.credential())) {
      const advice = 'Add a token to it as "password", or use a GitHub App.';
      throw new Fault(
        'forge-refused',
        `The API of ${url.hostname} needs a token, and the login (${login.source}) has none. ${advice}`,
      );
    }
    return {
      url,
      apiUrl: namedApiUrl(context),
      apiUsername: loginField(login, 'apiUsername'),
      client: shared.answers.conditional(client, login.id),
    };
  }

  const commitMethod = host?.commitMethod ?? config.commitMethod;
  return {
    config,
    platform,
    commitText,
    signal,
    url,
    remote,
    objects: new ObjectStore(remote),
    commitMethod,
    forge,
  };
}
