import { html, nothing, type TemplateResult } from 'lit';
import type { CallView } from '../../api';
import { callerName, projectName, wants, workspaceLabel } from '../../callText';
import type { Call } from '../../messages/review';
import { shorten, visible } from '../../text';
import { icon, notice, text } from '../components/text';

/** A client chooses its own name, and a long one must not push the arguments out of sight. */
const LONGEST_NAME = 128;

function name(value: string): unknown {
  return text(shorten(value, LONGEST_NAME));
}

/** Who asks, for what, where and why. */
export function callHeading(
  call: Call,
  view: CallView | undefined,
  waits: boolean,
  reviewChange: () => void,
): TemplateResult {
  const openForm = call.question?.openForm;
  const [project, workspace] = [projectName(call), workspaceLabel(call)];
  const since = call.since && new Date(call.since).toLocaleTimeString([], { timeStyle: 'short' });
  return html`<header>
    <h1 id="heading">${title(call, waits ? wants(call) : 'wanted')}</h1>
    <ul class="facts row muted">
      ${project ? html`<li title=${visible(call.project ?? '')}>${icon('folder')} Project <b>${name(project)}</b></li>` : nothing}
      ${workspace ? html`<li>${icon('link')} Workspace <b>${name(workspace)}</b></li>` : nothing}
      ${since && !call.retry ? html`<li>${icon('watch')} ${call.question?.connection ? 'Question' : 'Call'} ${call.id}, at ${since}</li>` : nothing}
    </ul>
    ${whyAsked(call, reviewChange)}
    ${
      call.retry
        ? notice(
            'info',
            'This call was denied because nobody answered. If you allow it, the agent can make it again, once.',
          )
        : nothing
    }
    ${
      openForm && waits
        ? notice('info', 'The agent also shows a form. If you allow the call here, it runs when you close that form.')
        : nothing
    }
    ${
      view?.description
        ? html`<details class="about muted">
            <summary>What the server says of this tool</summary>
            <p>${view.title ? html`<b>${text(view.title)}.</b>` : nothing} ${text(view.description)}</p>
          </details>`
        : nothing
    }
  </header>`;
}

function title(call: Call, verb: string): TemplateResult {
  const target = call.question?.connection;
  // A host is never shortened, since its end says whose it is.
  if (target) return html`<b>${name(call.instance)}</b> ${verb} to connect to <b>${text(target)}</b>`;
  return html`<b>${name(callerName(call))}</b> ${verb} to call
    <b>${name(call.tool)}</b> ${call.instance ? html`on <b>${name(call.instance)}</b>` : nothing}`;
}

/** A rule's reason and a changed tool stand out. The mode's question is routine. */
function whyAsked({ question }: Call, reviewChange: () => void): unknown {
  const { why = '', reason, changed, differsFromLock } = question ?? {};
  if (!reason && !changed) return html`<p class="why">${icon('shield')} <span>${text(why)}</span></p>`;
  const cause = differsFromLock ? "differs from the project's lock" : 'has changed since you accepted it';
  const change = html`The tool's definition ${cause}.
    <button class="link" @click=${reviewChange}>Review the change</button>`;
  return [reason ? notice('warning', text(why)) : nothing, changed ? notice('warning', change) : nothing];
}
