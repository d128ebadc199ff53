import { registerHooks } from 'node:module';
import { parseArgs } from 'node:util';

/** `run.ts [SEED | FIRST-LAST] [--release] [--without FIX]`. It stops at the first seed that fails, and exits 1. */

/** By name: the file of a fix, the text that makes it, and what was there before. */
const FIXES = {
  fence: ['/write/fence.ts', /new Set\(await withNewOrders\(.*\)\);/, 'new Set();'],
  'lasting-holds': ['/ledger/holds.ts', /const dropped = .*;/, 'const dropped = holds.slice(0, -20);'],
  together: ['/releases/combinations.ts', /\(one\.healthySince \?\? Infinity\) <= at/, 'one.healthySince'],
} as const;

const { values, positionals } = parseArgs({
  options: { without: { type: 'string' }, release: { type: 'boolean' } },
  allowPositionals: true,
});
const [first, last = first] = (positionals[0] ?? '1-1000').split('-').map(Number);
if (!(first <= last)) throw new Error('Give a seed, such as 17, or a range, such as 1-50.');

if (values.without) {
  const [file, fix, before] = FIXES[values.without];
  registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      if (!url.endsWith(file)) return loaded;
      const source = Buffer.from(loaded.source as any).toString();
      if (!fix.test(source)) throw new Error(`${file} no longer has the text of the fix.`);
      return { ...loaded, source: source.replace(fix, before) };
    },
  });
}

const simulate = values.release
  ? (await import('./releases.ts')).simulateRelease
  : (await import('./simulate.ts')).simulate;
for (let seed = first; seed <= last && !process.exitCode; seed++) {
  const { violations, steps } = await simulate(seed);
  if (first === last) console.log(steps.join('\n'));
  if (violations.length === 0) continue;
  console.log(
    `Seed ${seed} fails: ${violations.join('; ')}. Replay it with "npm run simulate -- ${seed}${values.release ? ' --release' : ''}".`,
  );
  process.exitCode = 1;
}
if (!process.exitCode) console.log(`Seeds ${first} to ${last} pass.`);
