import { freezeAt, freezesOf } from '../gates/freeze.ts';
import { windowShutAt, windowsOf } from '../gates/window.ts';
import { describeAttribution, describePausers, resumeCommand } from '../model/attribution.ts';
import { describeBlock } from '../model/block.ts';
import { SECOND } from '../model/duration.ts';
import { formatVersion } from '../model/image.ts';
import { upstreamName } from '../model/upstream.ts';
import type { Evidence, GateName, MissingProof, Stall, Wait } from '../model/waits.ts';
import type { GatesInForce } from '../model/watch-status.ts';
import { cosignKeysOf } from '../model/watch.ts';
import { formatDuration, formatTime, plural, shortVersion } from '../model/words.ts';
import { describeReleaseWait } from './release-words.ts';

/** The words for gates: what each demands, why it is shut, and why a version passed. `instance` is that of the watch. */

const FINDINGS_SHOWN = 4;

const listed = (parts: readonly string[], unlisted = 0): string =>
  [...parts, ...(unlisted > 0 ? [`${unlisted} more`] : [])].join(', ');

function describeProof(proof: MissingProof, name: string, until = 0): string {
  switch (proof.state) {
    case 'not-run':
      return `has not run in ${name}`;
    case 'not-healthy':
      return `is not healthy in ${name} yet`;
    case 'soaking':
      return `is healthy in ${name}, and soaks there until ${formatTime(until)}`;
    case 'failed':
      return `failed in ${name}`;
    case 'rolled-back':
      return `was rolled back in ${name}`;
    case 'blocked':
      return `is blocked in ${name}`;
    case 'replaced':
      return `was replaced in ${name} before it had been healthy${proof.soakMs > 0 ? ` for ${formatDuration(proof.soakMs)}` : ''}`;
    case 'verifying':
      return `is healthy in ${name}, and has yet to pass ${proof.names.join(' and ')} there`;
    case 'no-data':
      return `cannot be verified in ${name}, since there is no data for ${proof.names.join(' and ')}`;
    case 'replaced-unverified':
      return `was replaced in ${name} before it had passed ${proof.names.join(' and ')}`;
    case 'unverifiable':
      return `cannot be verified in ${name}, which tagwire does not update or whose settings are invalid`;
    case 'no-artifact':
      return proof.hasNamesake
        ? `has not run in ${name}, which has no such image. Its watch of the same alias is of another repository, where that tag is a different image`
        : `has not run in ${name}, which has no such image or chart`;
    case 'other-digest':
      return proof.digest
        ? `has moved since it ran in ${name} as ${shortVersion(proof.digest)}. Set pin-digest to deploy that image, or push a new tag`
        : `ran in ${name} without a digest, so its image is not known. Set pin-digest there`;
  }
}

/** Completes "since". */
export const describeFindings = (findings: readonly string[]): string =>
  [
    ...findings.slice(0, FINDINGS_SHOWN),
    ...(findings.length > FINDINGS_SHOWN ? ['more, which "tagwire changes" lists'] : []),
  ].join('; and ');

type PausedBy = Extract<Wait, { gate: 'pause' }>['by'];

export function whatIsPaused(by: PausedBy): string {
  if (typeof by === 'string') return by === 'configuration' ? 'Everything' : 'It';
  if (by.environment) return `The environment ${by.environment}`;
  return by.everything ? 'Everything' : 'The Application';
}

function describePause(by: PausedBy, application?: string): string {
  if (by === 'configuration') return 'is paused. Remove "pause" from the configuration to go on';
  if (by === 'annotation') return 'is paused. Remove "pause" from the Application to go on';
  return `was paused ${describePausers(by)}. Run "${resumeCommand(by, application)}" to go on`;
}

/** Completes a sentence that starts with the version, or else with the artifact. `all` are the waits of that version. */
export function describeWait(
  wait: Wait,
  all: readonly Wait[],
  instance: string,
  application?: string,
): string {
  const until = wait.until === undefined ? '' : formatTime(wait.until);
  switch (wait.gate) {
    case 'pin':
      return `${wait.isAsked ? 'is to be' : 'was'} pinned to ${formatVersion(wait.pin.version)} ${describeAttribution(wait.pin)}${wait.pin.untilNewer ? ', until a later build passes every gate' : ''}. Run "tagwire unpin" to follow the policy again`;
    case 'until-newer':
      return `was built before the pin to ${formatVersion(wait.pin.version)}, and so does not end it`;
    case 'block':
      return describeBlock(wait.by);
    case 'pause':
      return describePause(wait.by, application);
    case 'hold':
      return wait.floor ? `is older than ${formatVersion(wait.floor)}, which ${wait.why}` : wait.why;
    case 'together':
      return `waits for its group: ${wait.why}`;
    case 'promotion': {
      const others = all.filter(({ gate }) => gate === 'promotion').length - 1 + (wait.unlisted ?? 0);
      const why = describeProof(wait.proof, upstreamName(wait.upstream, instance), wait.until);
      return others > 0 ? `${why}, and waits for ${plural(others, 'other upstream')}` : why;
    }
    case 'min-age':
      return `is younger than min-age, and becomes due at ${until}`;
    case 'cosign-key':
      return `has no signature by the key in ${wait.key}`;
    case 'breaks-values':
      return `is passed over, since ${describeFindings(wait.findings)}. Mend the values, or approve it`;
    case 'approval': {
      const soFar = wait.approvers.length > 0 ? `, and has that of ${wait.approvers.join(' and ')}` : '';
      return `is a ${wait.size} update. It needs ${plural(wait.needed, 'approval')}${soFar}`;
    }
    case 'release':
      return `waits for the release ${wait.name}: ${describeReleaseWait(wait.wait)}`;
    case 'kept-for-soak':
      return `waits until ${until}, since ${formatVersion(wait.kept)} is kept here for the soak of ${upstreamName(wait.downstream, instance)}`;
    case 'freeze':
      return `waits for the end of the freeze "${wait.schedule}", at ${until}`;
    case 'window':
      return `waits for the window "${wait.schedule}"${until ? `, which opens at ${until}` : ', which is never open together with the other windows. Change one of them'}`;
  }
}

const STALL_FIXES = {
  'no-artifact': 'Deploy it there, or name the right upstream.',
  'no-digest': 'No version can be promoted until then.',
  'no-data': 'That Application tells what to mend.',
  unverifiable: 'Give that Application a valid image-list, or promote-revision for a revision.',
};

/** What a person has to do about a promotion that is stalled. */
export function describeStall(stall: Stall, instance: string): string {
  const name = upstreamName(stall.upstream, instance);
  if (!('count' in stall)) return STALL_FIXES[stall.cause];
  const { soakMs, maxStayMs } = stall;
  const soak = soakMs > maxStayMs ? `soak of ${formatDuration(soakMs)}` : 'soak or verification';
  const fixes = {
    'max-stay': `Its max-stay is ${stall.maxStayMs > 0 ? `only ${formatDuration(stall.maxStayMs)}` : 'off'}. Raise that${soakMs > maxStayMs ? ` to ${formatDuration(soakMs)}` : ''}`,
    unwatched: 'tagwire does not update it, and so cannot keep a version there. Give it an image-list',
    'other-team':
      'It is in another project, and so keeps no version for this Application. Promote from one in this project',
  };
  return `${stall.count} versions in a row were replaced in ${name} before their ${soak} ended. ${fixes[stall.cause]}, or shorten the soak.`;
}

export function describeEvidence(
  { healthyIn, unlisted, approvers, release }: Evidence,
  instance: string,
): string {
  const places = healthyIn?.map(
    ({ upstream, forMs, verified }) =>
      `${upstreamName(upstream, instance)} for ${formatDuration(forMs)}${verified ? `, where it passed ${verified.join(' and ')}` : ''}`,
  );
  return [
    places && `It was healthy in ${listed(places, unlisted)}.`,
    release &&
      `It goes with the release ${release.name}, which was healthy there as a whole for ${formatDuration(release.forMs)}.`,
    approvers && `It was approved by ${approvers.join(' and ')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

const UPDATES = { patch: 'every update', minor: 'a minor or major update', major: 'a major update' };

/** By the name of each gate that is set: what it demands. */
export function describeGates(gates: GatesInForce, instance: string, now: number): Record<string, string> {
  const { rollout, global, pin, blocked = [], paused, held, together, upstreams } = gates;
  const { promotion, minAgeMs, approval } = rollout;
  const cosignKey = cosignKeysOf(rollout).join(' and by ');
  const [windows, freezes] = [windowsOf(gates).join(' and '), freezesOf(gates).join(', ')];
  const soak = promotion?.soakMs ? ` for ${formatDuration(promotion.soakMs)}` : '';
  const places = upstreams
    ? listed(
        upstreams.map((one) => upstreamName(one, instance)),
        gates.unlistedUpstreams,
      )
    : promotion?.after
      ? `the environment ${promotion.after.environment}`
      : 'its upstreams';
  const demands: Record<GateName, string | false | undefined> = {
    pin: pin && `on ${formatVersion(pin.version)}, ${describeAttribution(pin)}`,
    'until-newer': pin?.untilNewer && 'the pin ends once a later build passes every gate',
    block: blocked
      .map((block) => `on ${formatVersion(block.version)}, ${describeAttribution(block)}`)
      .join('; '),
    pause: paused ? `on, ${describeAttribution(paused)}` : (global.pause || rollout.pause) && 'on',
    hold: held.length > 0 && `on ${held.map(formatVersion).join(', ')}, which "tagwire retry" lifts`,
    together: together && `${together.join(', ')} move only at once, to the same tag`,
    promotion: promotion && `a version must have been healthy${soak} in ${places}`,
    'min-age': !!minAgeMs && `a version must have existed for ${minAgeMs / SECOND} s`,
    'cosign-key': cosignKey && `a version must be signed by ${cosignKey}`,
    'breaks-values': undefined,
    release:
      gates.release &&
      `it moves only with ${gates.release.name ? `the other members of ${gates.release.name}, at the order ${gates.release.order}` : 'the revision and the other versions'}, as they ran together upstream`,
    approval: approval && `${UPDATES[approval.size]} needs ${plural(approval.count, 'approval')}`,
    'kept-for-soak':
      gates.stay && `${formatVersion(gates.stay.kept)} stays until ${formatTime(gates.stay.until)}`,
    freeze: freezes && `${freezeAt(freezesOf(gates), now) ? 'on' : 'off'} now: ${freezes}`,
    window: windows && `${windowShutAt(gates, now) ? 'closed' : 'open'} now: ${windows}`,
  };
  return Object.fromEntries(
    Object.entries(demands).flatMap(([name, demand]) => (demand ? [[name, demand]] : [])),
  );
}
