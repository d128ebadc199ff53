import { deployedEntries } from '../ledger/taken-back.ts';
import { isRollback } from '../ledger/versions.ts';
import { describeAttribution, resumeCommand } from '../model/attribution.ts';
import { blockOf, describeBlock } from '../model/block.ts';
import { formatVersion, type Version } from '../model/image.ts';
import { badInput, noLongerApplies } from '../model/order.ts';
import type { WatchRecord } from '../model/record.ts';
import { describePin, describeWatch, droppedOrder } from '../status/order-events.ts';
import { onlyWatch, type WatchRule } from './rule.ts';

/** The version that the policy chose last, and those that pins have put in its place since. */
function leftByPins(record: WatchRecord): Version[] {
  const entries = deployedEntries(record);
  const chosen = entries.findLastIndex(
    (entry) => entry.write?.reason !== 'pin-written' && !isRollback(entry),
  );
  return entries.slice(Math.max(chosen, 0)).map(({ version }) => version);
}

export const pinRule: WatchRule = {
  restsOn: ['pin'],
  select: onlyWatch,

  apply({ status, record, blocked }, { version, by, untilNewer, override }) {
    if (!version) throw badInput('Name the version to pin, such as 1.2.3.');
    const [text, block, earlier] = [formatVersion(version), blockOf(blocked, version), record.askedPin];
    if (block) throw noLongerApplies(`${text} ${describeBlock(block)}.`);
    const askedPin = {
      ...by,
      version,
      untilNewer: untilNewer ? { left: leftByPins(record) } : undefined,
      mayOverride: override || undefined,
    };
    const detail = `The pin was dropped, since ${by.actor} asked for one to ${text} before it was confirmed.`;
    return {
      record: { ...record, askedPin },
      version,
      message: `The pin of ${describeWatch(status)} to ${text} counts once the registry has confirmed the version. Until then nothing is updated.`,
      replaces:
        record.pin &&
        `It replaces the pin to ${formatVersion(record.pin.version)} ${describeAttribution(record.pin)}.`,
      dropped: earlier && [droppedOrder(status, 'pin', earlier, { to: earlier.version, detail })],
    };
  },

  confirmed({ status, record }, { by }) {
    const { askedPin, pin } = record;
    if (pin?.at === by.at) return describePin(status, record);
    if (!askedPin && record.orderedAt === by.at)
      return 'The pin has ended already, since a later build passes every gate.';
    if (askedPin?.at !== by.at)
      throw noLongerApplies('A later order has replaced the pin. Look at the Application again.');
    const text = formatVersion(askedPin.version);
    return (
      askedPin.awaitsApproval &&
      `${text} has not run in ${describeWatch(status)}, so its pin needs the approvals that an update would. Until then nothing is updated. To agree, run: tagwire approve ${status.application} ${status.alias}=${text}`
    );
  },
};

export const unpinRule: WatchRule = {
  restsOn: ['pin'],

  select(watches, { application }) {
    const pinned = watches.filter(({ record }) => record.askedPin ?? record.pin);
    return pinned.length > 0 ? onlyWatch(pinned) : `${application?.application} has no such pin.`;
  },

  apply({ status, record, paused }) {
    const { askedPin, pin } = record;
    if (!askedPin || !pin)
      return {
        record: { ...record, pin: undefined, askedPin: undefined },
        message: `${describeWatch(status)} follows its policy again${paused ? `, once "${resumeCommand(paused, status.application)}" has ended its pause` : ''}.`,
      };
    return {
      record: { ...record, askedPin: undefined },
      message: `The pin to ${formatVersion(askedPin.version)} is taken back. ${describePin(status, record)}`,
    };
  },
};
