import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../lib/core/model/duration.ts';
import { startForgeStandIn } from '../support/forge-stand-in.ts';
import { startRegistry } from '../support/registry.ts';
import { sceneOn } from '../support/scene.ts';
import { lacks } from '../support/tools.ts';
import { watching } from '../support/world.ts';

test.skipIf(lacks('docker-registry', 'git'))(
  "waiting pull requests share the forge's limit, however often the base moves",
  async () => {
    const names = Array.from({ length: 9 }, (_, index) => `app-${index}`);
    const files = Object.fromEntries(names.map((name) => [`${name}.yaml`, 'tag: "1.0.0"\n']));
    const forge = await startForgeStandIn('bitbucket', files);
    const { repository } = forge;
    const scene = await sceneOn(await startRegistry(), {
      start: Date.now() - (Date.now() % HOUR),
      env: { TOKEN: `x-token-auth:${forge.token}` },
      settings: () => ({ git: { credentials: [{ url: forge.server.url, secret: 'env:TOKEN' }] } }),
    });
    await scene.publish('web:1.0.0');
    for (const name of names) {
      const settings = {
        'write-back-target': `helmvalues:/${name}.yaml`,
        'helm.image-tag': 'tag',
        'pull-request': 'bitbucket',
        'auto-merge': 'minor',
      };
      const source = { repoURL: repository.url, helm: true, settings };
      scene.fleet.save(watching(`argocd/${name}`, scene.image('web:1.0.0'), source));
    }
    const asked = () => scene.requests.splice(0).filter(({ service }) => service === 'forge').length;

    await scene.release('web:1.1.0');
    for (const { number } of await forge.pulls()) await forge.oppose(number);
    asked();
    for (const step of [1, 2, 3, 4]) {
      await repository.commit({ 'notes.txt': `${step}\n` });
      await scene.run(5 * MINUTE);
      await scene.sweep();
    }
    // One look at each takes 19 requests, and a moved base 3. At the pace of a lone one they would take over 500.
    expect(asked()).toBeLessThan(40);

    for (const { number } of await forge.pulls()) await forge.edit(number, { opposed: false });
    await scene.run(15 * MINUTE);
    expect((await forge.pulls()).map(({ state }) => state)).toEqual(Array(9).fill('merged'));
  },
);
