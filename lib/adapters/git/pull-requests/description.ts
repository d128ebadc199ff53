import type { NewPullRequest } from '../../forges/forge.ts';
import { keyOf } from '../../../core/model/application.ts';
import { unique } from '../../../core/model/collections.ts';
import { formatVersion, type Version } from '../../../core/model/image.ts';
import type { ImageChange, Proposal } from '../../../core/model/ports/git.ts';
import { excerpt, shortVersion } from '../../../core/model/words.ts';
import { joinTexts } from '../message.ts';
import { formatMarker, markerId, type Marker } from './marks.ts';

const MAX_TITLE_LENGTH = 200;
const MAX_LINK_LENGTH = 300;
const OCI = 'org.opencontainers.image';
const FOOTER =
  'tagwire keeps this pull request up to date. Close it to pass over these versions. ' +
  'Once you commit to its branch, tagwire leaves the branch alone.';

/** No forge finds markup or a mention inside a code span. */
const code = (text: string): string => `\`${excerpt(text).replaceAll(/[`|<>]/g, '_')}\``;

/** Indented, so that no line can end the block, pass for a marker or be one of GitLab's quick actions. */
const codeBlock = (text: string): string => text.replaceAll(/^/gm, '    ');

const versionCell = (version: Version | undefined): string =>
  version ? code(shortVersion(formatVersion(version))) : '';

function link(label: string, address = ''): string[] {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || address.length > MAX_LINK_LENGTH) return [];
  const safe = (url.origin + url.pathname).replaceAll(
    /[^\w:/.%~-]/g,
    (found) => `%${found.charCodeAt(0).toString(16)}`,
  );
  return [`[${label}](${safe})`];
}

function sourceCell({ labels }: ImageChange): string {
  const revision = labels[`${OCI}.revision`];
  const links = [...link('source', labels[`${OCI}.source`]), ...link('home', labels[`${OCI}.url`])];
  return [...links, ...(revision ? [code(excerpt(revision, 40))] : [])].join(' ');
}

function tableOf(proposals: readonly Proposal[], room: number): string {
  const rows = proposals.flatMap(({ app, changes }) =>
    changes.map((change) => {
      const cells = [code(keyOf(app)), code(change.image), versionCell(change.from), versionCell(change.to)];
      return `| ${[...cells, sourceCell(change)].join(' | ')} |`;
    }),
  );
  if (rows.length === 0)
    return 'No image changes. This keeps the override file in step with the Application.';
  let length = 0;
  const shown = rows.filter((row) => (length += row.length + 1) <= room);
  const others = shown.length < rows.length ? [`\nAnd ${rows.length - shown.length} more.`] : [];
  return ['| Application | Image | From | To | Links |', '|---|---|---|---|---|', ...shown, ...others].join(
    '\n',
  );
}

/** Where each version ran and who approved it, or why it goes back. A template's text has these already. */
function causesOf(proposals: readonly Proposal[]): string {
  const lines = proposals.flatMap(({ changes }) =>
    changes.flatMap(({ alias, cause }) => (cause ? [`${alias}: ${excerpt(cause.message, 1000)}`] : [])),
  );
  return unique(lines).join('\n');
}

/** One version often goes to many Applications, and what it changes stands once. */
function detailsOf(proposals: readonly Proposal[]): string {
  const parts = proposals.flatMap(({ changes }) =>
    changes.flatMap(({ image, to, details = [] }) =>
      details.length > 0
        ? [`${image} ${shortVersion(formatVersion(to))}`, ...details].map((line) => excerpt(line)).join('\n')
        : [],
    ),
  );
  return unique(parts).join('\n\n');
}

export interface Content {
  proposals: readonly Proposal[];
  /** The commit's text for each Application. */
  texts: string[];
  /** Whether a user's template wrote them. If not, the table and the causes say it all. */
  custom: boolean;
  maxLength: number;
}

export function describePullRequest(
  { proposals, texts, custom, maxLength }: Content,
  marks: Omit<Marker, 'text'>,
): { draft: NewPullRequest; marker: Marker } {
  const [subject = '', ...rest] = joinTexts(texts).split('\n');
  // A word joiner after the sign keeps a label's "@name" from calling anyone.
  const title = excerpt(subject, MAX_TITLE_LENGTH).replaceAll(/(?<!\w)@/g, '@\u2060');
  const words = codeBlock(custom ? rest.join('\n').trim() : causesOf(proposals))
    .slice(0, maxLength / 4)
    .trimEnd();
  const details = codeBlock(detailsOf(proposals))
    .slice(0, maxLength / 8)
    .trimEnd();
  const body = [tableOf(proposals, maxLength / 2), words, details, FOOTER].filter(Boolean).join('\n\n');
  const labels = unique(proposals.flatMap(({ pullRequest }) => pullRequest?.labels ?? []));
  const marker = { ...marks, text: markerId(title, body, labels) };
  return { draft: { title, body: `${formatMarker(marker)}\n\n${body}`, labels }, marker };
}

/** Without versions in its marker, a closed request is not taken for one that a person declined. */
export function withdrawal(target: string): string {
  const marker = formatMarker({ target, text: 'withdrawn', versions: [] });
  return `${marker}\n\ntagwire closed this pull request, since its change is no longer needed.`;
}
