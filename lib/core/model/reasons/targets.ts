import { failed, skipped } from './meaning.ts';

export const TARGET_REASONS = {
  'invalid-settings': failed('Correct the annotation or field that the message names.'),
  'claimed-twice': failed('Narrow the ImageUpdater resources until only one selects the Application.'),
  'no-target': skipped('Add the annotation that the message names, to say where the image is set.'),
  'source-ambiguous': failed('Set `tagwire/ALIAS.source` to the name or index of the source to edit.'),
  'invalid-target': failed('Mend the file or the path that the message names.'),
  'target-conflict': failed(
    'Give each Application a value of its own, or the same policy, or mend the one that the message names.',
  ),
  'secret-parameter': failed('Set `tagwire/carry-parameters`, or move the secret out of the parameters.'),
};
