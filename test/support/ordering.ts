import { checkMessagesFor } from '../../lib/core/model/check-messages.ts';
import { MINUTE } from '../../lib/core/model/duration.ts';
import { check } from '../../lib/flows/check/check.ts';
import { write } from '../../lib/flows/write/write.ts';
import { sceneOn } from './scene.ts';
import { journalIn } from './stored.ts';
import { bearer, webOver } from './web.ts';

const PEOPLE = {
  ada: ['operate', 'approve'],
  bob: ['operate', 'approve'],
  olga: ['operate'],
  root: ['operate', 'override'],
  ci: ['verify'],
};

/** The console and the API of a scene, whose checks run at once. */
export function webOverScene(scene, env: Record<string, string>) {
  async function checkAtOnce(messages) {
    await scene.begin().queues.check(messages);
    return scene.run();
  }
  return webOver(scene.store, scene.config, { env, clock: scene.clock, queues: { check: checkAtOnce } });
}

/** A scene with people, who act through the API and the console. `tina` may operate only the Applications named `team-*`. */
export async function sceneWithPeople(registry, { settings = {}, ...options }: any = {}) {
  const names = [...Object.keys(PEOPLE), 'tina'];
  const grants = [
    ...Object.entries(PEOPLE).map(([name, can]) => ({ who: `token:${name}`, can })),
    { who: 'token:tina', can: ['operate'], applications: ['argocd/team-*'] },
  ];
  const access = { tokens: Object.fromEntries(names.map((name) => [name, `env:${name}`])), grants };
  const env = Object.fromEntries(names.map((name) => [name, `token-of-${name}-for-tests`]));
  const scene = await sceneOn(registry, { ...options, env, settings: () => ({ access, ...settings }) });
  const web = webOverScene(scene, env);
  const as = (name: string) => bearer(env[name]);

  return {
    ...scene,
    web,
    get: async (who: string, path: string) => (await web.ask(`/api/${path}`, as(who))).json,
    /** `what` is `ACTION NAME`, or an action alone. Gives the status and the answer's words. */
    async post(who: string, what: string, body = {}) {
      const [action, name] = what.split(' ');
      const path = name ? `/api/applications/argocd/${name}/${action}` : `/api/${action}`;
      const { status, json } = await web.ask(path, as(who), 'POST', JSON.stringify(body));
      return { status, said: json.message ?? json.error, ...json };
    },
    /** Opens an order's page. The function that it gives submits its form, later. */
    async form(who: string, query: string) {
      const { headers } = await web.signIn(env[who]);
      const page = await web.ask(`/act?${query}`, headers);
      const hidden = [...page.body.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)].map(
        ([, name, value]) => [name, value],
      );
      async function submit(fields = {}) {
        const body = new URLSearchParams({ ...Object.fromEntries(hidden), reason: 'why not', ...fields });
        const answer = await web.ask(`/act?${query}`, headers, 'POST', body.toString());
        return answer.status === 303 ? web.ask(answer.headers.location.slice(1), headers) : answer;
      }
      return { ...page, submit };
    },
    /** Pushes each version, and lets it turn healthy. */
    async deploy(...shorts: string[]) {
      for (const short of shorts) {
        await scene.release(short);
        await scene.run(MINUTE / 4);
      }
    },
    /** The events of orders, as `EVENT ACTOR`. */
    orders: async () =>
      (await journalIn(scene))
        .filter(({ actor }) => actor)
        .map(({ event, actor }) => `${event} ${actor.replace('token:', '')}`),

    /** Checks the Application, and runs its lane with `patch` in place of each patch. `before` comes between the two. */
    async writeOf(name: string, { before = () => {}, patch = (send) => send() }: any) {
      await check(
        scene.begin(),
        checkMessagesFor([{ instance: 'main', application: `argocd/${name}` }], scene.clock.now()),
      );
      const [{ lane }] = scene.waiting.splice(
        scene.waiting.findIndex((one) => one.lane?.startsWith('apps')),
        1,
      );
      const context = scene.begin();
      const openInstances = () =>
        context.openInstances().map((instance) => ({
          ...instance,
          argocd: {
            ...instance.argocd,
            patchApplication: (app, changes) => patch(() => instance.argocd.patchApplication(app, changes)),
          },
        }));
      before();
      return write({ ...context, openInstances }, lane);
    },
  };
}
