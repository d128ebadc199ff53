import { lex, type Piece, type Lexeme } from './lexer.ts';
import { MAX_NESTING, parsePipeline, type Pipeline } from './pipeline.ts';
import { TemplateError } from './values.ts';

export interface TemplateBlock {
  kind: 'if' | 'with' | 'range';
  pipeline: Pipeline;
  body: Node[];
  otherwise: Node[];
}

export type Node =
  | { kind: 'text'; text: string }
  | { kind: 'output'; pipeline: Pipeline }
  | { kind: 'break' | 'continue' }
  | { kind: 'template'; name: string; pipeline: Pipeline | undefined }
  | TemplateBlock;

export interface Program {
  nodes: Node[];
  /** From `define` and `block`. */
  definitions: Map<string, Node[]>;
}

interface Place {
  /** The pieces that are left, last first. */
  rest: Piece[];
  definitions: Program['definitions'];
  depth: number;
  inRange: boolean;
}

/** The nodes up to an `end` or an `else`, and that action. */
function readNodes(outer: Place): { nodes: Node[]; closer?: Lexeme[] } {
  const place = { ...outer, depth: outer.depth + 1 };
  if (place.depth > MAX_NESTING) throw new TemplateError(`it nests more than ${MAX_NESTING} deep`);
  const nodes: Node[] = [];
  for (let piece = place.rest.pop(); piece; piece = place.rest.pop()) {
    if (typeof piece === 'string') nodes.push({ kind: 'text', text: piece });
    else if (piece[0]?.text === 'end' || piece[0]?.text === 'else') return { nodes, closer: piece };
    else nodes.push(...readAction(piece, place));
  }
  return { nodes };
}

function expectEnd(keyword: string, closer: Lexeme[] | undefined): void {
  if (closer?.length !== 1 || closer[0]?.text !== 'end') {
    throw new TemplateError(`"${keyword}" lacks its {{ end }}`);
  }
}

function readToEnd(keyword: string, place: Place): Node[] {
  const { nodes, closer } = readNodes(place);
  expectEnd(keyword, closer);
  return nodes;
}

function readBlock(kind: TemplateBlock['kind'], tokens: Lexeme[], place: Place): TemplateBlock {
  const pipeline = parsePipeline(tokens);
  const { nodes: body, closer } = readNodes({ ...place, inRange: place.inRange || kind === 'range' });
  const [first, chained, ...condition] = closer ?? [];
  if (first?.text !== 'else') {
    expectEnd(kind, closer);
    return { kind, pipeline, body, otherwise: [] };
  }
  if (!chained) return { kind, pipeline, body, otherwise: readToEnd(kind, place) };
  if (chained.text !== kind || kind === 'range') {
    throw new TemplateError(`"else ${chained.text}" cannot follow "${kind}"`);
  }
  const otherwise = [readBlock(kind, condition, { ...place, depth: place.depth + 1 })];
  return { kind, pipeline, body, otherwise };
}

function readNamed(keyword: string, [first, ...tokens]: Lexeme[], place: Place): Node[] {
  const name = first?.value;
  if (typeof name !== 'string') throw new TemplateError(`"${keyword}" needs a name in quotes`);
  if (keyword !== 'template') place.definitions.set(name, readToEnd(keyword, { ...place, inRange: false }));
  const pipeline = tokens.length > 0 ? parsePipeline(tokens) : undefined;
  return keyword === 'define' ? [] : [{ kind: 'template', name, pipeline }];
}

function readAction(tokens: Lexeme[], place: Place): Node[] {
  const keyword = tokens[0]?.text;
  switch (keyword) {
    case 'if':
    case 'with':
    case 'range':
      return [readBlock(keyword, tokens.slice(1), place)];
    case 'define':
    case 'block':
    case 'template':
      return readNamed(keyword, tokens.slice(1), place);
    case 'break':
    case 'continue':
      if (place.inRange && tokens.length === 1) return [{ kind: keyword }];
      throw new TemplateError(`"${keyword}" must stand alone, inside a "range"`);
    default:
      return [{ kind: 'output', pipeline: parsePipeline(tokens) }];
  }
}

export function parse(source: string): Program {
  const definitions = new Map<string, Node[]>();
  const { nodes, closer } = readNodes({ rest: lex(source).reverse(), definitions, depth: 0, inRange: false });
  if (closer) throw new TemplateError(`{{ ${closer[0]?.text} }} closes nothing`);
  return { nodes, definitions };
}
