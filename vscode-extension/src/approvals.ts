import * as vscode from 'vscode';
import type { Pending, Question } from './api';
import type { Companion } from './companion';
import type { Projects } from './projects';
import { count } from './text';
import { ask, mention, report } from './ui';

export const ANSWERS = {
  once: 'Allow once',
  tool: 'Always allow',
  server: 'Always allow this server',
  deny: 'Deny',
};

const REVIEW = 'Review…';

/** A call that waits for the user. */
export interface Approval {
  key: number;
  message: string;
  answers: string[];
  call?: Pending;
  /** Does nothing but say so once the call has been settled, here or elsewhere. */
  answer(title: string | undefined): void;
}

/**
 * The calls that wait for an answer. VS Code hides a notification after a few seconds and cannot withdraw one, so each
 * also stays in the status bar and in the Approvals view for just as long as it can be answered. A modal dialog is no
 * option: it would take the next Enter that the user types as consent.
 */
export class Approvals implements vscode.Disposable {
  waiting: Approval[] = [];

  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;

  private readonly item = vscode.window.createStatusBarItem(
    'mcpCompanion.approvals',
    vscode.StatusBarAlignment.Left,
    9,
  );
  private serial = 0;

  constructor(
    private readonly companion: Companion,
    private readonly projects: Projects,
  ) {
    this.item.name = 'MCP Companion Approvals';
    this.item.command = 'mcpCompanion.review';
    this.item.tooltip = 'An agent is waiting for your approval. Click to review the call.';
    this.item.backgroundColor = new vscode.ThemeColor('statusBarItem.warningBackground');
    companion.onQuestion((question, withdrawn) => this.hold(question, withdrawn));
  }

  private hold(question: Question, withdrawn: vscode.CancellationToken): Promise<string | undefined> {
    return new Promise((resolve) => {
      if (withdrawn.isCancellationRequested) {
        resolve(undefined);
        return;
      }
      const approval: Approval = {
        key: ++this.serial,
        message: question.message,
        answers: (question.actions ?? []).map(({ title }) => title),
        answer: (title) => {
          if (title && !this.waiting.includes(approval)) mention('That call is no longer waiting.');
          this.set(this.waiting.filter((other) => other !== approval));
          resolve(title);
        },
      };
      withdrawn.onCancellationRequested(() => {
        approval.answer(undefined);
      });
      this.set([...this.waiting, approval]);
      this.present(approval, question.pending).catch(report);
    });
  }

  private async present(approval: Approval, id?: number): Promise<void> {
    // A notification has room for four buttons; the broadest grant is left to the review.
    const buttons = [...approval.answers.filter((title) => title !== ANSWERS.server), REVIEW];
    const clicked = ask('warning', approval.message, buttons);
    void this.findCall(id).then((call) => {
      approval.call = call;
      this.changed.fire();
    });
    const button = await clicked;
    if (button === REVIEW && this.waiting.includes(approval)) {
      await vscode.commands.executeCommand('mcpCompanion.review', { approval });
    } else {
      approval.answer(button);
    }
  }

  private async findCall(id?: number): Promise<Pending | undefined> {
    await this.projects.ready;
    const lists = await Promise.allSettled(
      this.projects.all.map(({ root }) => this.companion.request('gate/pending', { root })),
    );
    return lists
      .flatMap((list) => (list.status === 'fulfilled' ? (list.value.pending ?? []) : []))
      .find((call) => call.id === id);
  }

  private set(waiting: Approval[]): void {
    this.waiting = waiting;
    this.item.text = `$(shield) ${count(waiting.length, 'call')} waiting`;
    if (waiting.length > 0) this.item.show();
    else this.item.hide();
    this.changed.fire();
  }

  dispose(): void {
    this.item.dispose();
  }
}
