import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { MINUTE } from '../../lib/core/model/duration.ts';
import { applicationsOnCharts } from '../support/large-charts.ts';
import { startRegistry } from '../support/registry.ts';
import { timeline } from '../support/timeline.ts';
import { lacks } from '../support/tools.ts';

it.skipIf(lacks('docker-registry'))(
  'reads in a later batch the charts that are past the budget of one',
  async () => {
    const registry = await startRegistry();
    await registry.pushEach('shop', '1.0.0', '1.1.0');
    // Large, but quick to parse.
    const large = `# ${'x'.repeat(1.9 * 1024 * 1024)}\n`;
    const texts = { a: large, b: large, c: large, d: large, e: large, small: '' };
    const { directory, entry } = await applicationsOnCharts(`${registry.host}/shop`, texts);
    const tagwire = timeline({ argocd: [{ directory }], registries: [registry.entry, entry] });
    const written = (path: string) =>
      Object.keys(texts).filter((name) =>
        readFileSync(join(directory, `${name}.yaml`), 'utf8').includes(path),
      );

    await tagwire.sweep();
    expect(written('image.tag')).toHaveLength(4);
    expect(written('image.tag')).toContain('small');
    await tagwire.run(10 * MINUTE);
    expect(written('web.image.tag')).toEqual(Object.keys(texts));
  },
);
