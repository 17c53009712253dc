import * as vscode from 'vscode';
import type { Approvals } from '../approvals';
import { waitingCount } from '../callText';
import type { Companion } from '../companion';
import type { Projects } from '../projects';
import { RecentCalls } from './activity';
import { grantRows } from './gate';
import { serverRows } from './servers';
import { showTree } from './tree';
import { approvalRows } from './waiting';

export function showViews(companion: Companion, projects: Projects, approvals: Approvals): vscode.Disposable {
  const activity = new RecentCalls(companion);
  const serversView = showTree('mcpCompanion.servers', [projects.onChange], () => serverRows(projects.all));
  const grantsView = showTree('mcpCompanion.grants', [projects.onChange], () => grantRows(projects.all));
  const activityView = showTree(
    'mcpCompanion.activity',
    [projects.onChange, activity.onChange, approvals.onChange],
    () => [...approvalRows(approvals.waiting), ...activity.rows(projects.all)],
  );

  activity.onChange(() => {
    activityView.description = activity.notice;
  });

  const followActivity = () => {
    const wanted = activityView.visible && companion.phase === 'running';
    activity.follow(wanted ? projects.all.map(({ root }) => root) : []);
  };
  activityView.onDidChangeVisibility(followActivity);
  projects.onChange(() => {
    followActivity();
    setContext('phase', companion.phase);
    setContext('overlay', companion.settings.overlay && !companion.settings.serve);
  });
  approvals.onChange(() => {
    const value = approvals.waiting.length;
    activityView.badge = { value, tooltip: `${waitingCount(approvals.waiting)} waiting` };
    setContext('waiting', value > 0);
  });

  return vscode.Disposable.from(serversView, grantsView, activityView);
}

function setContext(key: string, value: string | boolean): void {
  void vscode.commands.executeCommand('setContext', `mcpCompanion.${key}`, value);
}
