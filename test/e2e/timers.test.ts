import { beforeAll, describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../lib/core/model/duration.ts';
import { startRegistry } from '../support/registry.ts';
import { sceneOn } from '../support/scene.ts';
import { lacks } from '../support/tools.ts';

describe.skipIf(lacks('docker-registry')).concurrent('with no sweep, a version that waits', () => {
  let registry;
  beforeAll(async () => void (registry = await startRegistry()));

  async function pushedAt(time: string, annotations: object, settings = {}, names = ['shop']) {
    const scene = await sceneOn(registry, { settings: () => settings, start: Date.parse(time) });
    for (const name of names) await scene.add(name, 'shop:1.0.0', annotations);
    await scene.release('shop:1.1.0');
    return scene;
  }

  // Berlin goes to summer time on 28 March 2027.
  it.each([
    ['min-age', { 'min-age': '40m' }, {}, '2027-03-27T10:40Z'],
    ['its window', { window: 'Sat 12:30-13:00' }, {}, '2027-03-27T12:30Z'],
    [
      'a window after a change of the clocks',
      { window: 'Sun 09:00-10:00 Europe/Berlin' },
      {},
      '2027-03-28T07:00Z',
    ],
    ['a freeze', {}, { freeze: ['2027-03-26..2027-03-28 Europe/Berlin'] }, '2027-03-28T22:00Z'],
    ['two freezes in a row', {}, { freeze: ['2027-03-28', '2027-03-27'] }, '2027-03-29T00:00Z'],
    ['two windows', { window: 'Sat 11:00-14:00' }, { window: 'Sat 13:00-15:00' }, '2027-03-27T13:00Z'],
    [
      'min-age, and then the next window',
      { 'min-age': '2h', window: 'Sat-Sun 09:00-11:00' },
      {},
      '2027-03-28T09:00Z',
    ],
    [
      'a freeze, and then a window',
      { window: 'Sat-Sun 09:00-11:00' },
      { freeze: ['2027-03-27'] },
      '2027-03-28T09:00Z',
    ],
  ])('for %s goes within seconds of its end, and not before', async (_, annotations, settings, end) => {
    const scene = await pushedAt('2027-03-27T10:00Z', annotations, settings);
    const untils = (await scene.result('shop')).waits.map(({ until }) => until);
    expect(Math.max(...untils) - Date.parse(end)).toBeLessThan(SECOND);

    await scene.run(Date.parse(end) - scene.clock.now() - SECOND);
    expect(scene.version('shop')).toBe('1.0.0');
    await scene.run(3 * SECOND);
    expect(scene.version('shop')).toBe('1.1.0');
    await scene.run(HOUR);
    expect(scene.waiting).toEqual([]);
  });

  it('costs a fleet one message in 15 minutes, and asks no registry until the end', async () => {
    const scene = await pushedAt('2027-03-27T10:00Z', { window: 'Sat 13:00-14:00' }, {}, [
      'a',
      'b',
      'c',
      'd',
    ]);
    const [sent, asked] = [scene.sent.length, scene.requests.length];
    await scene.run(2 * HOUR);
    expect([scene.sent.length - sent, scene.requests.length - asked]).toEqual([8, 0]);
  });

  it('goes once the registry is back, if that was down at the end', async () => {
    const scene = await pushedAt('2027-03-27T10:00Z', { 'min-age': '10m' });
    scene.outage.isOn = true;
    await scene.run(3 * HOUR);
    scene.outage.isOn = false;
    await scene.run(16 * MINUTE);
    expect(scene.version('shop')).toBe('1.1.0');
  });

  it('is forgotten at its end if its Application was deleted', async () => {
    const scene = await pushedAt('2027-03-27T10:00Z', { 'min-age': '24h' });
    scene.fleet.remove('shop');
    await scene.run(25 * HOUR);
    expect(scene.waiting).toEqual([]);
  });
});
