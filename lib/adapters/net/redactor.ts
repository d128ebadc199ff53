import { unique } from '../../core/model/collections.ts';
import type { Redactor } from '../../core/model/ports/platform.ts';
import { oneLine } from '../../core/model/words.ts';

// Blanking shorter values would garble ordinary words.
const MIN_LENGTH = 6;
// Tokens rotate for as long as `serve` runs; the ones not seen for longest are dropped.
const MAX_SECRETS = 2000;
const BLANK = '[redacted]';
// Where `excerpt`, or a server, has cut a text.
const CUT = /\u2026|\.{3}/g;
const MIN_CUT_LENGTH = 4;

/** A secret as it stands in a text that was folded to one line, or encoded for JSON, a URL or a header. */
function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const json = JSON.stringify(secret).slice(1, -1);
  const spellings = [
    secret,
    oneLine(secret),
    json,
    json.replaceAll('/', String.raw`\/`),
    // As Go writes JSON.
    json.replaceAll(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`),
    encodeURIComponent(bytes.toString()),
    bytes.toString('base64').replace(/=+$/, ''),
  ];
  return unique(spellings).filter(({ length }) => length >= MIN_LENGTH);
}

/** Where the start of the secret begins that the text ends in; -1 if it ends in none. */
function cutSecretAt(text: string, secret: string): number {
  const head = secret.slice(0, MIN_CUT_LENGTH);
  let at = text.indexOf(head, text.length - secret.length);
  while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(head, at + 1);
  return at;
}

function withoutCutSecrets(text: string, secrets: readonly string[]): string {
  const marks = text.match(CUT) ?? [];
  const parts = text.split(CUT).map((part, index) => {
    const mark = marks[index];
    if (mark === undefined) return part;
    const starts = secrets.map((secret) => cutSecretAt(part, secret)).filter((at) => at >= 0);
    return starts.length > 0 ? `${part.slice(0, Math.min(...starts))}${BLANK}${mark}` : part + mark;
  });
  return parts.join('');
}

/** Blanks a secret in whatever form a message has it, so that no code which quotes a server has to know of secrets. */
export function createRedactor(): Redactor {
  const spellings = new Map<string, string[]>();
  let longestFirst: string[] | undefined;
  return {
    conceal(secret) {
      if (secret.length < MIN_LENGTH) return;
      const known = spellings.get(secret);
      spellings.delete(secret);
      spellings.set(secret, known ?? spellingsOf(secret));
      if (!known) longestFirst = undefined;
      for (const oldest of spellings.keys()) {
        if (spellings.size <= MAX_SECRETS) break;
        spellings.delete(oldest);
      }
    },
    redact(text) {
      longestFirst ??= [...spellings.values()].flat().sort((a, b) => b.length - a.length);
      const found = longestFirst.filter((secret) => text.includes(secret));
      // The cut ones go first, since a shorter secret may be a part of one.
      return found
        .reduce((rest, secret) => rest.replaceAll(secret, BLANK), withoutCutSecrets(text, longestFirst))
        .replaceAll(/(https?:\/\/)[^\s/@]+@/g, `$1${BLANK}@`);
    },
  };
}
