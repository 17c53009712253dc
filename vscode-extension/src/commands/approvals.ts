import { ANSWERS, type Approval } from '../approvals';
import { joined } from '../text';
import { mention, pick } from '../ui';
import { approvalRows } from '../views/gate';
import { given } from './choose';
import type { Commands, Services } from './services';

const MEANINGS = new Map([
  [ANSWERS.once, { icon: 'check', description: 'this call, with these arguments' }],
  [ANSWERS.tool, { icon: 'check-all', description: 'this tool, in this project and workspace' }],
  [ANSWERS.server, { icon: 'unlock', description: 'all its tools, in this project and workspace' }],
  [ANSWERS.deny, { icon: 'circle-slash', description: 'the server hears nothing of the call' }],
]);

export function approvalCommands({ approvals, documents }: Services): Commands {
  const choose = async (): Promise<Approval | undefined> => {
    if (approvals.waiting.length < 2) return approvals.waiting[0];
    const choices = approvalRows(approvals.waiting).map(({ approval, label, description }) => ({
      value: approval,
      label,
      description,
    }));
    return given(await pick('Review a Call', 'Choose a call that is waiting', choices));
  };

  return {
    allowOnce: ({ approval }) => {
      approval?.answer(ANSWERS.once);
    },
    denyOnce: ({ approval }) => {
      approval?.answer(ANSWERS.deny);
    },

    /** Opens the whole arguments and offers every answer. Escape leaves the call waiting. */
    review: async (target) => {
      const approval = target.approval ?? (await choose());
      if (!approval) {
        mention('No call is waiting.');
        return;
      }
      const { call } = approval;
      if (call) await documents.show(`${call.tool} #${call.id}.json`, call.arguments);
      const title = call
        ? joined(
            ' ',
            `${call.client} calls ${call.instance} › ${call.tool}`,
            call.workspace && `in workspace ${call.workspace}`,
          )
        : approval.message;
      const choices = approval.answers.map((value) => ({ value, label: value, ...MEANINGS.get(value) }));
      approval.answer(
        given(await pick(title, 'Choose an answer, or press Escape to read the arguments first', choices)),
      );
    },
  };
}
