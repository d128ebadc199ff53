import { CST, Lexer } from 'yaml';

const JOINED_FROM = 64;
const isLineEnd = (lexeme: string): boolean => lexeme === '\n' || lexeme === '\r\n';

/** The lexemes of a text. Many blank and comment lines in a row become one comment of their length, since each would be kept. */
export function* lexemesOf(text: string): Generator<string> {
  let run: string[] | undefined;
  let isScalar = false;
  for (const lexeme of new Lexer().lex(text)) {
    if (run && !isScalar && /^[ \r\n#]/.test(lexeme)) {
      if (isLineEnd(lexeme) && run.length >= JOINED_FROM)
        yield* ['#'.padEnd(run.splice(0).join('').length), lexeme];
      else run.push(lexeme);
    } else {
      if (run) yield* run;
      yield lexeme;
      run = !isScalar && isLineEnd(lexeme) ? [] : undefined;
    }
    isScalar = !isScalar && lexeme === CST.SCALAR;
  }
  if (run) yield* run;
}
