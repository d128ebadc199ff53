import { eventually } from './processes.ts';
import { startStandIn } from './stand-in.ts';

const TOKEN = 'status-token-for-tests';

/** `serve` on the running Argo CD, with no sweep, and with a view of what it stores and announces. */
export async function serving(argo, settings = {}, env = {}) {
  const receiver = await startStandIn(() => ({}));
  const events = ['updated', 'failed', 'rolled-back', 'deployed'];
  const own = {
    status: { token: 'env:STATUS' },
    notifications: [{ type: 'webhook', url: 'env:HOOK', events }],
  };
  const cli = argo.tagwire({ ...own, ...settings }, { STATUS: TOKEN, HOOK: receiver.url, ...env });
  let server = await cli.serve();
  const status = async () =>
    (await fetch(`${server.url}/api/status`, { headers: { authorization: `Bearer ${TOKEN}` } })).json();
  const result = async (app, alias = 'app') =>
    (await status()).results.find((one) => one.application === app.key && one.alias === alias);
  const notices = () => receiver.requests.flatMap(({ body }) => JSON.parse(body.toString()).events);

  return {
    cli,
    server,
    /** With the same store, and these settings in place of the first. */
    async restart(changed) {
      await server.stop();
      cli.configure({ ...own, ...changed });
      server = await cli.serve();
    },
    status,
    result,
    notices,
    /** As `EVENT VERSION`, in the order of arrival. */
    announced: () => notices().map(({ event, from, to }) => `${event} ${event === 'failed' ? from : to}`),
    /** Waits until the stored result passes the test, and returns it. A failure shows the last one. */
    until: async (app, test: (result: any) => unknown, alias = 'app') => {
      let last;
      await eventually(async () => test((last = await result(app, alias))), String(test), 200_000).catch(
        async (cause) => {
          const { history: _history, resources: _resources, ...seen } = (await app.read()).status;
          throw new Error(`Gave up on ${String(test)}:\n${JSON.stringify([last, seen])}`, { cause });
        },
      );
      return last;
    },
  };
}

export const isHealthyOn =
  (version: string) =>
  ({ live }) =>
    live.state === 'healthy' && live.versions.includes(version);
