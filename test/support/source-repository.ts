import { eventually } from './processes.ts';

/** A repository in the shared Gitea that a test's images are built from, with its entry of `sources`. */
export async function sourceRepository({ gitea, id }) {
  const repository = await gitea.createRepository(`${id}-code`);
  const page = repository.url.replace(/\.git$/, '');
  const { sha1: token } = await gitea.api('POST', `/users/${gitea.user}/tokens`, {
    name: id,
    scopes: ['write:repository'],
  });
  return {
    ...repository,
    page,
    token,
    first: await repository.head(),
    entry: { url: `${gitea.url}/${gitea.user}/`, forge: 'gitea', secret: 'env:SOURCE_TOKEN', report: true },
    env: { SOURCE_TOKEN: token },
    labels: (sha: string) => ({
      'org.opencontainers.image.source': page,
      'org.opencontainers.image.revision': sha,
    }),
    /** Waits until the latest status of each context, as `STATE DESCRIPTION`, fits. */
    reports: (sha: string, wanted: Record<string, RegExp>) =>
      eventually(
        async () => {
          const { statuses } = await repository.api('GET', `/commits/${sha}/status`);
          return Object.entries(wanted).every(([name, pattern]) =>
            statuses.some(
              ({ context, status, description }) =>
                context === name && pattern.test(`${status} ${description}`),
            ),
          );
        },
        `the statuses ${Object.values(wanted).join()}`,
      ),
  };
}
