// While VS Code refreshes a list it forgets the rows in it, and a click on one loses its target. So rows are kept, and as
// few as possible are refreshed.
import type { Row } from './row';

/** Gives each row a key that is unique in its view. A server may well list a tool twice. */
export function withUniqueKeys(rows: Row[], parent = ''): Row[] {
  const seen = new Map<string, number>();
  return rows.map((row) => {
    const repeat = seen.get(row.key) ?? 0;
    seen.set(row.key, repeat + 1);
    // A row that should be open counts as new when it gains children, or VS Code would keep it closed.
    const key = `${parent}/${row.key}/${repeat}${row.expanded && row.children?.length ? '+' : ''}`;
    return { ...row, key, children: withUniqueKeys(row.children ?? [], key) };
  });
}

/** Updates `shown` in place and returns the rows to refresh, or nothing if the list itself differs. */
export function reconcile(shown: Row[], next: Row[]): Row[] | undefined {
  if (shown.length !== next.length || shown.some(({ key }, index) => key !== next[index]?.key)) return undefined;
  return shown.flatMap((row, index) => {
    const fresh = next[index] ?? row;
    const { children = [] } = row;
    const below = reconcile(children, fresh.children ?? []);
    const same = appearance(row) === appearance(fresh);
    for (const field of Object.keys(row)) Reflect.deleteProperty(row, field);
    Object.assign(row, fresh, below && { children });
    return same && below ? below : [row];
  });
}

function appearance({ label, description, tooltip, icon, color, tags, command }: Row): string {
  return JSON.stringify([label, description, tooltip, icon, color, tags, command]);
}
