import { withRejection } from '../../core/ledger/approvals.ts';
import { formatVersion } from '../../core/model/image.ts';
import { changedAll, describeWatch, type Action } from './action.ts';
import { answerRequests } from './approve.ts';

export const rejectAction: Action = {
  takes: ['alias', 'version'],
  async run(context, order) {
    const answered = await answerRequests(context, order, (record, request) =>
      withRejection(record, request, order.by),
    );
    return changedAll(
      answered.map(({ watch, version }) => {
        const message = `${formatVersion(version)} is rejected for ${describeWatch(watch)}, and stays held until "tagwire retry".`;
        return { watch, message, version };
      }),
    );
  },
};
