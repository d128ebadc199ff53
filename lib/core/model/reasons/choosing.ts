import { failed, skipped, unchanged, updated } from './meaning.ts';

export const CHOOSING_REASONS = {
  'newer-version': updated('Nothing to do: the best allowed version was written.'),
  downgraded: updated('Nothing to do, if the policy is meant to leave the earlier version out.'),
  'pin-written': updated('Nothing to do. Run `tagwire unpin` to follow the policy again.'),
  'rolled-back': updated('Push a fixed version, or run `tagwire retry` to try the same one again.'),
  'up-to-date': unchanged('Nothing to do: no allowed version is better than the current one.'),
  'no-tags': skipped('The registry lists no tags. Check the image name, or push one.'),
  'no-matching-tag': skipped(
    'Loosen the constraint or the filters; `tagwire explain` shows why each tag lost.',
  ),
  'no-build-times': skipped('The images carry no real build time. Use `update-strategy: newest-push`.'),
  'not-in-use': skipped('Correct the image name, or set `force-update: "true"`.'),
  paused: skipped('Run `tagwire resume`, or remove `pause` from the Application or the configuration.'),
  pinned: skipped('Run `tagwire unpin` to follow the policy again.'),
  blocked: skipped('Push a newer version, or run `tagwire unblock`.'),
  'version-gone': failed('Push a fixed version, or pin one that the registry has.'),
  'state-lost': failed('Run `tagwire import` with the latest export, or `tagwire adopt` to go on without.'),
  'unknown-version': failed('Pin a version that the registry has, or run `tagwire unpin`.'),
  'record-damaged': failed('Restore the store, or run `tagwire retry` to start this record afresh.'),
  'outside-window': skipped('Wait: it is written when the window opens or the freeze ends.'),
  'too-young': skipped('Wait: it is written at the time in the message.'),
  'breaks-values': skipped('Mend the values that `tagwire changes` names, or run `tagwire approve`.'),
  'chart-unchecked': failed('Let tagwire reach the chart and the values files, or pin the version.'),
  unsigned: skipped('Sign the image with the key that `cosign-key` names.'),
  reverted: skipped(
    'Push a newer version, or run `tagwire retry`. If an owner undoes the patch, write to git.',
  ),

  'too-many-tags': failed('Delete old tags, or follow one tag with `update-strategy: digest`.'),
  'out-of-time': failed('Nothing to do: the work goes on in the next invocation.'),
  'write-conflict': failed('Nothing to do: another writer was faster, and the update is tried again.'),
  'application-changed': failed('Nothing to do: the Application is looked at again with its new settings.'),
  'internal-error': failed('This is a bug in tagwire. Report it with the log lines that carry the same id.'),
};
