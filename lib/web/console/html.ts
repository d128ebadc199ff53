import { html } from 'hono/html';

/** Escapes every value that is not markup itself. Under Hono's name for it, the formatter would rewrite the markup. */
export const markup = html;

export type Html = ReturnType<typeof html>;
