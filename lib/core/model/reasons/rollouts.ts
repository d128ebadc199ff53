import { failed, skipped, unchanged } from './meaning.ts';

export const ROLLOUT_REASONS = {
  'not-promoted': skipped(
    'Wait until the version has been healthy upstream, or mend what keeps it from that.',
  ),
  'kept-for-soak': skipped('Wait: it is written when the soak is over. To go on now, run `tagwire retry`.'),
  'promotion-stalled': failed('Mend the upstream or its settings, as the message says.'),
  'release-incomplete': skipped('Wait, or see to the member that the message names.'),
  'awaiting-approval': skipped('Run `tagwire approve` or `tagwire reject`.'),
  rejected: skipped('Push a newer version, or run `tagwire retry` to be asked again.'),
  'group-incomplete': skipped(
    'Push the same tag for every alias in `together`, or mend what stops one of them.',
  ),
  'rollout-failed': failed('Push a fixed version, or run `tagwire rollback`.'),
  'rollout-stuck': failed('Find out why its pods are not ready, or run `tagwire rollback`.'),
  'verification-failed': failed(
    'Push a fixed version, or run `tagwire retry` to verify it again. If the message is about `cosign-key`, have that name a PEM public key.',
  ),
  'verification-no-data': failed(
    'Mend what the message names. An external verification still takes a verdict, and `tagwire retry` starts any kind again.',
  ),
  'no-effect': failed(
    'Set `helm.image-tag` or `write-back-target` to where the manifests take the image from.',
  ),
  'sync-blocked': failed('Run the command in the message, so that Argo CD syncs the rollback.'),
  // These stand only in the journal and in notifications.
  approved: unchanged('Nothing to do: the version goes once enough people agree and the other gates allow.'),
  deployed: unchanged('Nothing to do: the version runs and is healthy.'),
  'verify-needed': unchanged('Test the version, and answer with `tagwire verdict`.'),
  'verdict-given': unchanged('Nothing to do: a test has answered.'),
  verified: unchanged('Nothing to do: the version has passed its verifications.'),
  'changed-by-others': unchanged('Nothing to do: somebody else set this version.'),
  'rollback-requested': unchanged(
    'Nothing to do: a person asked for a rollback, which the next check writes.',
  ),
  unpinned: unchanged('Nothing to do: a person ended the pin.'),
  resumed: unchanged('Nothing to do: a person ended the pause.'),
  recovered: unchanged('Nothing to do: a failure has ended.'),
  'sweep-requested': unchanged('Nothing to do: a person asked for a check.'),
  'gates-changed': unchanged('Nothing to do, if the change was meant.'),
  'pin-requested': unchanged('Nothing to do: the pin counts once the registry and the approvers confirm it.'),
  withdrawn: unchanged('Nothing to do: a person took back a rollback or an approval.'),
  forgotten: unchanged('Nothing to do: a person ended the orders of a watch that is gone.'),
  unblocked: unchanged('Nothing to do: a person ended the block.'),
  adopted: unchanged('Give again the orders that the store has lost.'),
  imported: unchanged('Nothing to do: a person imported an export.'),
  'order-unneeded': unchanged('Nothing to do: things already were as asked.'),
  'order-refused': unchanged('Read why in the message, and give the order again.'),
  'order-dropped': unchanged('Give the order again if it is still needed.'),
  removed: unchanged('Nothing to do: the Application is no longer watched.'),
  retried: unchanged('Nothing to do: a person lifted the hold.'),
};

export const isRolloutFailure = (reason: string): boolean =>
  [
    'rollout-failed',
    'rollout-stuck',
    'no-effect',
    'sync-blocked',
    'verification-failed',
    'verification-no-data',
  ].includes(reason);
