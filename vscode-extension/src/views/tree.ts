import * as vscode from 'vscode';
import { joined, plain, shorten, visible } from '../text';
import { COLORS, type Row } from './row';

/** Shows rows in the view of that id, and asks for them again at each change. */
export function showTree(id: string, changes: vscode.Event<void>[], rows: () => Row[]): vscode.TreeView<Row> {
  const refresh = new vscode.EventEmitter<undefined>();
  let shown = '';
  const update = () => {
    // A refresh closes hovers and loses clicks, so there is none unless something differs.
    const next = JSON.stringify(rows(), (key, value: unknown) =>
      key === 'project' || key === 'toolsCache' ? undefined : value,
    );
    if (next === shown) return;
    shown = next;
    refresh.fire(undefined);
  };
  for (const changed of changes) changed(update);
  return vscode.window.createTreeView<Row>(id, {
    treeDataProvider: {
      onDidChangeTreeData: refresh.event,
      getChildren: (parent) => withUniqueKeys(parent ? (parent.children ?? []) : rows(), parent?.key ?? ''),
      getTreeItem,
    },
  });
}

/** VS Code rejects a whole list for one repeated id, and a server may well list a tool twice. */
function withUniqueKeys(rows: Row[], parent: string): Row[] {
  const seen = new Map<string, number>();
  return rows.map((row) => {
    const repeat = seen.get(row.key) ?? 0;
    seen.set(row.key, repeat + 1);
    return { ...row, key: `${parent}/${row.key}/${repeat}` };
  });
}

function getTreeItem(row: Row): vscode.TreeItem {
  const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
  const label = plain(shorten(row.label, 200));
  const description = plain(shorten(row.description ?? '', 200));
  const item = new vscode.TreeItem(label, row.children?.length ? (row.expanded ? Expanded : Collapsed) : None);
  // A row that gains children counts as new, or VS Code would keep it closed.
  item.id = `${row.key}/${item.collapsibleState ?? None}`;
  item.description = description;
  // A string, unlike a MarkdownString, is never rendered.
  item.tooltip = visible(shorten(row.tooltip ?? row.label, 1500));
  item.accessibilityInformation = { label: joined(', ', label, description) };
  item.iconPath = new vscode.ThemeIcon(row.icon, row.color && new vscode.ThemeColor(COLORS[row.color]));
  item.contextValue = `:${joined(':', ...(row.tags ?? []))}:`;
  if (row.command) item.command = { command: row.command, title: label, arguments: [row] };
  return item;
}
