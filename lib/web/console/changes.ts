import { describeCounts, firstCommits, shortCommit } from '../../core/commits/words.ts';
import type { ListedCommit } from '../../core/model/commits.ts';
import { plural } from '../../core/model/words.ts';
import type { Changes } from '../../core/status/changes.ts';
import { commitNamed } from '../../core/status/where.ts';
import { whereIs } from '../api/commits.ts';
import type { Exchange } from '../context.ts';
import type { Tone } from '../overview/standing.ts';
import { markup, type Html } from './html.ts';
import { applicationLink } from './links.ts';
import { badge, sentence, versionCode } from './parts.ts';

const COMMITS_SHOWN = 10;
const PLACES_SHOWN = 300;
const NOTES_SHOWN = 10;

const outsideLink = (url: string, label: string | Html): Html =>
  markup`<a href="${url}" rel="noreferrer">${label}</a>`;

export const commitLink = ({ url, sha }: ListedCommit): Html =>
  outsideLink(url, markup`<code>${shortCommit(sha)}</code>`);

function commitItem(commit: ListedCommit): Html {
  const { subject, author, pullRequest, removed } = commit;
  return markup`<li>${removed && markup`<b>Out:</b> `}${commitLink(commit)} ${subject} <span class="faint">${author}</span>${pullRequest && markup` · ${outsideLink(pullRequest.url, `#${pullRequest.number}`)}`}</li>`;
}

/** The findings, the first commits and the notes. */
export function changeList({ findings, notes, url, commits, added, removed }: Changes): Html {
  const shown = firstCommits({ commits, added, removed, url: url ?? '' }, COMMITS_SHOWN);
  const [counts, others] = [describeCounts(shown), added + removed - shown.commits.length];
  const items = [
    ...findings.map((finding) => markup`<li>${badge('bad', 'Finding')} ${finding}</li>`),
    ...shown.commits.map(commitItem),
    ...notes.slice(0, NOTES_SHOWN).map((note) => markup`<li class="faint">${note}</li>`),
  ];
  const moreNotes =
    notes.length > NOTES_SHOWN &&
    markup`<details><summary>${plural(notes.length - NOTES_SHOWN, 'more note')}</summary><ul class="facts">${notes.slice(NOTES_SHOWN).map((note) => markup`<li class="faint">${note}</li>`)}</ul></details>`;
  return markup`${counts && markup`<p>${counts}.</p>`}${items.length > 0 && markup`<ul class="facts changes">${items}</ul>`}${moreNotes}${url && markup`<p class="small">${outsideLink(url, others > 0 ? `See all ${added + removed} commits` : 'See what changed in its source')}</p>`}`;
}

export function changesSection(changes: Changes | undefined): Html | false {
  const { update, from, to } = changes ?? {};
  return (
    !!changes &&
    !!to &&
    markup`<h3>${update === 'waiting' ? 'What the waiting version changes' : 'What the last update changed'}</h3><p class="line">${from ? versionCode(from) : 'unset'} → ${versionCode(to)}</p>${changeList(changes)}`
  );
}

const CONTAINS: Record<string, [Tone, string]> = {
  true: ['good', 'Yes'],
  false: ['plain', 'No'],
  null: ['ask', 'Not known'],
};

/** For a search that looks like a commit. Nothing, if no repository has it. */
export async function whereSection(exchange: Exchange): Promise<Html | false> {
  const id =
    exchange.env.context.config.sources.length > 0 && commitNamed(exchange.env.request.query.get('q') ?? '');
  if (!id) return false;
  const { commit, results, warnings } = await whereIs(exchange, id);
  const doubts = warnings.map((warning) => markup`<p class="notice">${badge('ask', sentence(warning))}</p>`);
  if (!commit) return doubts.length > 0 && markup`${doubts}`;
  const rows = results
    .slice(0, PLACES_SHOWN)
    .map(
      (place) =>
        markup`<tr><td>${place.environment}</td><td><a href="${applicationLink(place)}">${place.application}</a></td><td>${place.versions.map(versionCode)}</td><td>${badge(...(CONTAINS[String(place.contains)] ?? ['plain', '']))}</td><td>${sentence(place.message)}</td></tr>`,
    );
  return markup`<section class="card"><h2>${commitLink(commit)} ${commit.subject} <span class="faint">${commit.author}</span></h2>${doubts}
<table class="list" aria-label="Where the commit is"><thead><tr><th>Environment</th><th>Application</th><th>Runs</th><th>Contains it</th><th></th></tr></thead><tbody>${rows}</tbody></table>${results.length > PLACES_SHOWN && markup`<p class="faint small"><code>tagwire where</code> lists the other ${results.length - PLACES_SHOWN}.</p>`}</section>`;
}
