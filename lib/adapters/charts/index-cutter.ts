/** Cuts an index.yaml into items by indentation. It works on bytes, so that a large index leaves little garbage. */

const [TAB, NEWLINE, RETURN, SPACE, HASH, STAR, DASH, COLON, BRACE] = [9, 10, 13, 32, 35, 42, 45, 58, 123];

// YAML allows no such character, so it can stand between items.
const SEPARATOR = '\0';

const ENTRIES = /^["']?entries["']?:\s*(?:#.*)?$/;
const SECTION = /^(?:["']?\w+["']?:(?:\s|$)|\.\.\.|---)/;
const CHART = /^["']?([^\s"':,{}[\]]+)["']?:(?:\s+&\S+)?(?:\s+#.*|\s+(\S.*))?$/;
const ALIAS = /(?:^|[\s,[])\*/;
const FIELD = /^["']?([\w.-]+)["']?$/;

export class IndexCutter {
  /** It has found a chart. */
  hasEntries = false;
  /** What keeps any chart's items here from being trusted, such as "flow style". */
  obstacle: string | undefined;
  /** The same, by chart. */
  readonly obstacles = new Map<string, string>();
  #chart = '';
  readonly #fields: ReadonlySet<string>;
  /** By chart: where its items stand in `#kept`. */
  readonly #ranges = new Map<string, { start: number; end: number }>();
  /** The system gives it memory only as it is written to. */
  readonly #kept: Buffer;
  #length = 0;
  #range = { start: 0, end: 0 };
  readonly #unfinishedLine: Buffer[] = [];
  #isInEntries = false;
  #keepsField = true;
  readonly #indents: { chart?: number; item?: number; field?: number } = {};

  /** Of each item it keeps these fields alone. */
  constructor(fields: readonly string[], maxBytes: number) {
    this.#fields = new Set(fields);
    this.#kept = Buffer.allocUnsafeSlow(maxBytes);
  }

  write(part: Buffer): void {
    let start = 0;
    for (let end = part.indexOf(NEWLINE); end >= 0; end = part.indexOf(NEWLINE, start)) {
      if (start > 0) this.#takeLine(part, start, end + 1);
      else {
        const line = Buffer.concat([...this.#unfinishedLine.splice(0), part.subarray(0, end + 1)]);
        this.#takeLine(line, 0, line.length);
      }
      start = end + 1;
    }
    this.#unfinishedLine.push(part.subarray(start));
  }

  /** The text of each item, as a mapping. */
  itemsOf(name: string): string[] {
    const { start = 0, end = 0 } = this.#ranges.get(name) ?? {};
    return this.#kept.toString('utf8', start, end).split(SEPARATOR).slice(1);
  }

  #takeLine(bytes: Buffer, start: number, end: number): void {
    let at = start;
    while (bytes[at] === SPACE) at++;
    const [first, indent] = [bytes[at], at - start];
    if (first === NEWLINE || first === RETURN || first === HASH) return;
    if (first === TAB && indent <= (this.#indents.field ?? indent)) {
      if (/^\s*[^\s#]/.test(bytes.toString('latin1', at, end))) this.obstacle ??= 'tabs to indent';
      return;
    }
    if (indent === 0) return this.#beginSection(bytes.toString('utf8', at, end).trim());
    if (!this.#isInEntries) return;
    if (first !== DASH && indent <= (this.#indents.chart ??= indent))
      return this.#beginChart(bytes.toString('utf8', at, end).trim());
    if (first === DASH && indent === (this.#indents.item ??= indent)) {
      this.#beginItem();
      return this.#takeLine(
        Buffer.from(bytes.subarray(start, end)).fill(SPACE, indent, indent + 1),
        0,
        end - start,
      );
    }
    if (this.#indents.item === undefined) return this.#noteObstacle('flow style');
    if (first !== DASH && indent === (this.#indents.field ??= indent)) this.#beginField(bytes, at, end);
    if (!this.#keepsField) return;
    const mayHaveAlias = bytes.subarray(at, end).includes(STAR);
    if (mayHaveAlias && ALIAS.test(bytes.toString('latin1', at, end))) this.#noteObstacle('a YAML alias');
    this.#range.end = this.#length += bytes.copy(this.#kept, this.#length, start, end);
  }

  #noteObstacle(what: string): void {
    if (!this.obstacles.has(this.#chart)) this.obstacles.set(this.#chart, what);
  }

  #beginSection(line: string): void {
    const wasInEntries = this.#isInEntries;
    this.#isInEntries = ENTRIES.test(line);
    if (this.#isInEntries) return;
    if (/^["']?entries["']?\s*:/.test(line)) this.obstacle ??= 'flow style';
    else if (wasInEntries && !SECTION.test(line)) this.obstacle ??= 'a line that is not indented';
  }

  #beginChart(line: string): void {
    const [, name, rest] = CHART.exec(line) ?? [];
    this.hasEntries = true;
    this.#range = { start: this.#length, end: this.#length };
    this.#indents.item = undefined;
    // The bracket that closes a list in flow style belongs to the chart before it.
    if (!name && !/^[\]}]/.test(line)) this.obstacle ??= 'flow style';
    if (!name) return;
    this.#chart = name;
    this.#ranges.set(name, this.#range);
    if (rest && rest !== '[]') this.#noteObstacle(rest.startsWith('*') ? 'a YAML alias' : 'flow style');
  }

  #beginItem(): void {
    this.#length += this.#kept.write(SEPARATOR, this.#length);
    this.#keepsField = true;
    this.#indents.field = undefined;
  }

  #beginField(bytes: Buffer, at: number, end: number): void {
    let colon = at;
    while (colon < end && bytes[colon] !== COLON) colon++;
    const name = FIELD.exec(bytes.toString('latin1', at, colon))?.[1];
    if (name) this.#keepsField = this.#fields.has(name);
    else if (/^(?:<<|[*{])/.test(bytes.toString('latin1', at, at + 2)))
      this.#noteObstacle(bytes[at] === BRACE ? 'flow style' : 'a YAML alias');
  }
}
