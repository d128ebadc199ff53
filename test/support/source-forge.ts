import { createHash } from 'node:crypto';
import { startStandIn, type Seen } from './stand-in.ts';

/** GitHub or GitLab with one repository, `acme/shop`, as their API references describe them. */
export async function startSourceForge(kind: 'github' | 'gitlab') {
  const commits: any[] = [];
  const [statuses, deployments]: [any[], any[]] = [[], []];
  const faults: { answer?: (request: Seen) => any; losesReplies?: number } = {};
  const find = (id: string) => commits.find(({ sha }) => sha.startsWith(id));
  const history = (one) => (one ? [...history(find(one.parent ?? '-')), one] : []);
  const only = (head, base) => history(head).filter((one) => !history(base).includes(one));
  const shown = ({ sha, subject, parent, date }) =>
    kind === 'github'
      ? {
          sha,
          commit: { message: `${subject}\n\nMore.`, author: { name: 'Ada' }, committer: { date } },
          parents: parent ? [{ sha: parent }] : [],
        }
      : {
          id: sha,
          title: subject,
          author_name: 'Ada',
          committed_date: date,
          parent_ids: parent ? [parent] : [],
        };
  const latest = (sha) => [
    ...new Map(
      statuses.filter((one) => one.sha === sha).map((one) => [one.context ?? one.name, one]),
    ).values(),
  ];

  function compare(from, to) {
    const [base, head] = [find(from), find(to)];
    if (!base || !head) return { status: 404 };
    const ahead = only(head, base);
    const listed = (kind === 'github' ? ahead.slice(-250) : ahead).map(shown);
    return { json: { commits: listed, ahead_by: ahead.length, behind_by: only(base, head).length } };
  }

  function postStatus(sha, body) {
    if (sha.length !== 40 || body.description.length > 140) return { status: 422 };
    const same = latest(sha).some(
      ({ name, state }) => name === body.name && state === body.state && /pending|running/.test(state),
    );
    if (kind === 'gitlab' && same)
      return { status: 400, json: { message: 'Cannot transition status via :enqueue from :pending' } };
    statuses.push({ sha, ...body });
    return { status: 201, json: {} };
  }

  function deploy(body) {
    if (body.auto_merge !== false)
      return { status: 202, json: { message: 'Auto-merged main into topic on deployment.' } };
    if (body.required_contexts?.length !== 0) return { status: 409 };
    deployments.push({ ...body, id: deployments.length + 1, states: [] });
    return { status: 201, json: deployments.at(-1) };
  }

  function route({ method, url: { pathname, searchParams: query }, body: bytes }: Seen) {
    const root = kind === 'github' ? '/api/v3/repos/acme/shop/' : '/api/v4/projects/acme%2Fshop/';
    if (!pathname.startsWith(root)) return { status: 404 };
    const [what, id, part] = pathname.slice(root.length).replace('repository/', '').split('/');
    const body = method === 'POST' && JSON.parse(bytes.toString());
    if (what === 'compare')
      return id
        ? compare(...(id.split('...') as [string, string]))
        : compare(query.get('from'), query.get('to'));
    if (what === 'statuses') return postStatus(id, body);
    if (what === 'deployments' && !id)
      return body
        ? deploy(body)
        : {
            json: deployments.filter(
              ({ ref, environment }) => ref === query.get('sha') && environment === query.get('environment'),
            ),
          };
    if (what === 'deployments') {
      const { states } = deployments[Number(id) - 1];
      return body
        ? { status: 201, json: states.push(body.state) }
        : { json: states.toReversed().map((state) => ({ state })) };
    }
    const one = find(id);
    if (!one) return { status: kind === 'github' ? 422 : 404 };
    if (part === 'status') return { json: { statuses: latest(id) } };
    if (part === 'statuses') return { json: latest(id).filter(({ name }) => name === query.get('name')) };
    const page = `https://forge.example.com/pull/${one.pull}`;
    const pull =
      kind === 'github'
        ? { number: one.pull, html_url: page, merged_at: one.date }
        : { iid: one.pull, web_url: page, state: 'merged' };
    return { json: part ? (one.pull ? [pull] : []) : shown(one) };
  }

  const server = await startStandIn((request) => {
    if (request.headers.authorization !== 'Bearer forge-token') return { status: 401 };
    const answer = faults.answer?.(request) ?? route(request);
    return request.method === 'POST' && (faults.losesReplies ?? 0) > 0 && faults.losesReplies!--
      ? 'reset'
      : answer;
  });
  const repository = `${server.url}/acme/shop`;
  return {
    ...server,
    faults,
    deployments,
    entry: { url: `${server.url}/acme/`, forge: kind, secret: 'env:FORGE_TOKEN', report: true },
    env: { FORGE_TOKEN: 'forge-token' },
    commit(
      subject: string,
      { parent = commits.at(-1)?.sha, pull = undefined as number | undefined, at = Date.now() } = {},
    ) {
      const sha = createHash('sha1').update(subject).digest('hex');
      commits.push({ sha, subject, parent, pull, date: new Date(at).toISOString() });
      return sha;
    },
    labels: (sha: string) => ({
      'org.opencontainers.image.source': repository,
      'org.opencontainers.image.revision': sha,
    }),
    /** As `STATE DESCRIPTION`, in the order in which they came. */
    statusesOf: (sha: string, context: string) =>
      statuses
        .filter((one) => one.sha === sha && (one.context ?? one.name) === context)
        .map(({ state, description }) => `${state} ${description}`),
    comparisons: () => server.requests.filter(({ url }) => url.pathname.includes('/compare')).length,
  };
}
