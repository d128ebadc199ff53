import * as z from 'zod/mini';
import type { Config } from '../../config/schema.ts';
import { groupBy } from '../../core/model/collections.ts';
import { SUCCESS, type ApiRoute } from './route.ts';
import { API_ROUTES } from './routes.ts';
import { errorAnswer } from './schemas.ts';

const REFUSALS = {
  400: 'The request is not valid.',
  401: 'The token is missing, wrong or expired.',
  403: 'No grant allows it.',
  404: 'There is no such Application, or the caller may not view it.',
  409: 'It no longer applies.',
  503: 'The store, the queue or a secret cannot be reached.',
};

function schemaOf(schema: z.ZodMiniType): z.core.JSONSchema.JSONSchema {
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, { io: 'input' });
  return json;
}

const content = (schema: z.ZodMiniType): object => ({
  content: { 'application/json': { schema: schemaOf(schema) } },
});

const refusals = (...statuses: (keyof typeof REFUSALS)[]): object =>
  Object.fromEntries(
    statuses.map((status) => [status, { description: REFUSALS[status], ...content(errorAnswer) }]),
  );

function operationOf({ method, path, operationId, summary, input, answer, actions }: ApiRoute): object {
  if (method === 'get') {
    const { properties = {}, required } = schemaOf(input);
    const parameters = Object.entries(properties).map(([name, schema]) => ({
      name,
      in: 'query',
      required: required?.includes(name),
      schema,
    }));
    const responses = {
      [SUCCESS.get]: { description: 'What the caller may view.', ...content(answer) },
      ...refusals(400, 401, 404, 503),
    };
    return { operationId, summary, parameters, responses };
  }
  const parameters = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string', enum: name === 'action' ? actions : undefined },
  }));
  const responses = {
    [SUCCESS.post]: { description: 'It is taken, and its check is queued.', ...content(answer) },
    ...refusals(400, 401, 403, 404, 409, 503),
  };
  return { operationId, summary, parameters, requestBody: content(input), responses };
}

export function openApiDescription({ server }: Config): object {
  return {
    openapi: '3.1.0',
    info: { title: 'tagwire', version: '1' },
    servers: [{ url: server?.replace(/\/$/, '') ?? '..' }],
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    paths: Object.fromEntries(
      [...groupBy(API_ROUTES, ({ path }) => path)].map(([path, routes]) => [
        path,
        Object.fromEntries(routes.map((route) => [route.method, operationOf(route)])),
      ]),
    ),
  };
}
