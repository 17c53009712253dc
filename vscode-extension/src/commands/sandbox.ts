// Each of these loosens a sandbox, so each asks first: an agent may be able to run commands.
import * as vscode from 'vscode';
import type { Instance, Patch } from '../api';
import { isServed, listedName } from '../project';
import { LOOSENINGS } from '../sandbox';
import { confirm, input, showInStatusBar } from '../ui';
import type { Target } from '../views/row';
import { chooseInstance, chooseProject, orCancel } from './choose';
import type { Commands, Services } from './services';

export function sandboxCommands({ companion, projects }: Services): Commands {
  const choose = (target: Target, verb: string, fits: (instance: Instance) => boolean = () => true) =>
    chooseInstance(projects, target, verb, (it) => it.source === 'registry' && Boolean(it.sandbox) && fits(it));
  const hasHosts = ({ sandbox }: Instance) => !sandbox?.filesOnly;
  const update = (root: string, patch: Patch) =>
    companion.request('instances/upsert', { ...patch, root, mode: 'update' });

  const typed = async (target: Target) => {
    const { project, instance, name } = await choose(target, 'allow a host for', hasHosts);
    const prompt = `The host that ${name} may connect to, such as example.com, *.example.com or localhost:5432.`;
    const check = (host: string) => (host.trim() ? undefined : 'Enter a host.');
    return { project, instance, host: orCancel(await input({ title: 'Allow a Host', prompt, check })).trim() };
  };

  const suggested = async (target: Target, host: string) => {
    const project = await chooseProject(projects, target);
    const name = target.suggestion?.instance ?? '';
    // An engine may shadow an instance of its name.
    const sameName = project.instances.filter((it) => it.name === name && it.source !== 'file');
    const instance = sameName.find(isServed) ?? sameName[0];
    if (!instance) throw new Error(`This project no longer has the server ${name}.`);
    const detail = 'It can then send there whatever it can read, with no question.';
    if (!(await confirm(`Always let ${name} connect to ${host}?`, detail, 'Allow')))
      throw new vscode.CancellationError();
    return { project, instance, host };
  };

  return {
    allowHost: async (target) => {
      const { project, instance, host } = await (target.suggestion?.host
        ? suggested(target, target.suggestion.host)
        : typed(target));
      const [{ root }, { name }] = [project, instance];
      // An engine has no entry in the registry.
      if (instance.source === 'overlay')
        await companion.request('gate/allowTools', {
          root,
          instance: listedName(project, instance),
          tools: [`connect to ${host}`],
        });
      else await update(root, { name, setSandbox: { addHosts: [host] } });
      showInStatusBar(`${name} may connect to ${host}.`);
    },

    confineFilesOnly: async (target) => {
      const { root, instance, name } = await choose(target, 'confine by files only', hasHosts);
      if (await confirm(...LOOSENINGS.filesOnly(name)))
        await update(root, { name, setSandbox: { filesOnly: true, removeHosts: instance.sandbox?.hosts } });
    },

    removeSandbox: async (target) => {
      const { root, name } = await choose(target, 'remove the sandbox of');
      if (await confirm(...LOOSENINGS.removal(name))) await update(root, { name, unsetSandbox: true });
    },
  };
}
