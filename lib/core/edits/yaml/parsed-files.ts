import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import { remember } from '../../model/collections.ts';
import { MAX_YAML_BYTES, parsingYaml, type YamlFile } from './file.ts';
import { atOnce, withPauses, type Sliced } from './slices.ts';

/** Hundreds of Applications may share one file, and parsing is the main cost. This memo goes by the text, so it cannot be stale. */

// Small files are kept apart, so that a thousand of them do not push out a large one.
const SMALL_FILE_LENGTH = 32 * 1024;
const FILES_OF_EACH_SIZE = 16;
// The largest file, before, during and after its edits.
const TOTAL_LENGTH = 3 * MAX_YAML_BYTES;

/** By text, with the one that was used last at the end. */
type Recent = Map<string, YamlFile>;

export interface ParsedFiles {
  small: Recent;
  large: Recent;
}

let current: WeakRef<ParsedFiles> | undefined;

/** The memo lasts while somebody holds what this gives, so it keeps nothing alive between invocations. */
export function holdParsedFiles(): ParsedFiles {
  const held = current?.deref() ?? { small: new Map(), large: new Map() };
  if (held !== current?.deref()) current = new WeakRef(held);
  return held;
}

const recentLike = ({ small, large }: ParsedFiles, text: string): Recent =>
  text.length > SMALL_FILE_LENGTH ? large : small;

const isOverfull = (recent: Recent): boolean =>
  recent.size > FILES_OF_EACH_SIZE ||
  [...recent.keys()].reduce((sum, { length }) => sum + length, 0) > TOTAL_LENGTH;

/** Like `parsingYaml`, but a text that was parsed lately is not parsed again. */
export function* parsingYamlOnce(name: string, text: string): Sliced<YamlFile> {
  const recent = recentLike(holdParsedFiles(), text);
  const file = recent.get(text) ?? (yield* parsingYaml(name, text));
  recent.delete(text);
  recent.set(text, file);
  for (const oldest of recent.keys()) {
    if (!isOverfull(recent)) break;
    recent.delete(oldest);
  }
  return { ...file, name };
}

export const parseYamlOnce = (name: string, text: string): YamlFile => atOnce(parsingYamlOnce(name, text));

// Files take turns, so that the process holds the tokens of few. One of a usual size never waits for a huge one.
const LENGTH_WITHOUT_TURN = 2 * 1024;
const USUAL_LENGTH = 512 * 1024;
const [usualTurn, hugeTurn] = [pLimit(1), pLimit(1)];
/** By text and name, since a fault names its file. */
const underWay = new Map<string, Map<string, Promise<YamlFile>>>();

/** Like `parseYamlOnce`, with pauses for the rest of the process. Those who ask for one text together share its parse. */
export async function parseYamlInTurn(name: string, text: string): Promise<YamlFile> {
  if (text.length <= LENGTH_WITHOUT_TURN || recentLike(holdParsedFiles(), text).has(text))
    return parseYamlOnce(name, text);
  const parse = async (): Promise<YamlFile> => {
    await setImmediate();
    return withPauses(parsingYamlOnce(name, text));
  };
  const inTurn = text.length > USUAL_LENGTH ? hugeTurn : usualTurn;
  const parsing = remember(underWay, text, () => new Map<string, Promise<YamlFile>>());
  return remember(parsing, name, () => inTurn(parse).finally(() => underWay.delete(text)));
}
