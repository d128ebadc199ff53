import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { parseConfig } from '../../lib/config/parse.ts';
import type { Config } from '../../lib/config/schema.ts';
import { messageOf, UsageError } from '../../lib/core/model/fault.ts';
import type { Platform } from '../../lib/core/model/ports/platform.ts';
import { inspectionContext } from '../../lib/runtime/inspection-context.ts';
import { createInstances, type OpenInstance } from '../../lib/runtime/instances.ts';
import { proposeEnvironments } from './environments.ts';
import { needsOf } from './grants.ts';
import { findUpdaterConfig, importUpdaterConfig } from './import-updater.ts';
import { findArgoCdNamespace, wayInOf } from './instance.ts';
import { notesOnManaged } from './managed.ts';
import type { Hosting } from './next-steps.ts';
import { writeStackFolder } from './stack-folder.ts';
import { renderConfig, type Sections } from './template.ts';

export interface InitRequest {
  file: string;
  name: string;
  context?: string;
  namespace?: string;
  hosting: Hosting;
}

export interface InitReport {
  /** The configuration first. */
  files: string[];
  for: Hosting;
  /** Argo CD's. */
  namespace: string;
  /** Whether Image Updater's ConfigMap was found. */
  imported: boolean;
  /** How many are watched today. Absent if the cluster could not be read. */
  images?: number;
  /** What needs a hand. */
  notes: string[];
}

/** Filled in step by step, so that what was learned before a failure is kept. */
interface Draft extends Omit<InitReport, 'files' | 'for'> {
  sections: Sections;
}

async function learn(
  draft: Draft,
  { file, name, context, hosting, ...request }: InitRequest,
  platform: Platform,
): Promise<void> {
  const { wayIn, notes } = await wayInOf(hosting, context, platform.env).catch((error: unknown) => {
    throw context ? new UsageError(messageOf(error)) : error;
  });
  draft.notes.push(...notes);
  let { namespace } = draft;
  draft.sections.argocd = [{ name, namespace, ...wayIn }];

  // The cluster is read as kubectl would read it, whatever way in gets written.
  const configOf = (): Config =>
    parseConfig(renderConfig({ ...draft.sections, argocd: [{ name, namespace, context }] }), file);
  const open = (): Required<OpenInstance> =>
    createInstances(configOf(), platform).open()[0] as Required<OpenInstance>;
  namespace = request.namespace ?? (await findArgoCdNamespace(open().kubernetes.home.client)) ?? namespace;
  draft.namespace = namespace;
  draft.sections.argocd = [{ name, namespace, ...wayIn }];

  draft.notes.push(...(await notesOnManaged(open().kubernetes, hosting, wayIn.eks)));
  const updater = await findUpdaterConfig(open().kubernetes.home);
  if (updater) {
    const imported = importUpdaterConfig(updater);
    Object.assign(draft.sections, imported.sections);
    draft.notes.push(
      'Stop Image Updater before tagwire writes, or set "legacy: false" and move Applications one by one.',
      ...imported.notes,
    );
    draft.imported = true;
  }

  const needs = await needsOf(inspectionContext(configOf(), platform), open());
  draft.sections.allow = needs.grants;
  draft.sections.environments = proposeEnvironments(needs.apps);
  draft.images = needs.images;
  draft.notes.push(...needs.notes);
}

/** Writes a configuration, and for AWS a folder to deploy. It overwrites nothing, and changes nothing in the cluster. */
export async function initialise(request: InitRequest, platform: Platform): Promise<InitReport> {
  const { file, name, hosting, namespace = 'argocd' } = request;
  if (existsSync(file))
    throw new UsageError(
      `${file} exists, and init overwrites nothing. Move it away, or name another file with --config.`,
    );
  const draft: Draft = { sections: { argocd: [{ name, namespace }] }, namespace, imported: false, notes: [] };
  parseConfig(renderConfig(draft.sections), file);

  await learn(draft, request, platform).catch((error: unknown) => {
    if (error instanceof UsageError) throw error;
    draft.notes.unshift(
      `The cluster could not be read, so the file is only a start. Mend this, remove the file and run init again: ${messageOf(error)}`,
    );
  });
  const { sections, notes, ...report } = draft;
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, renderConfig(sections, hosting), { flag: 'wx' });
  } catch (error) {
    throw new UsageError(`Cannot write ${file}: ${messageOf(error)}. Name another file with --config.`);
  }
  const files = hosting === 'aws' ? [file, ...writeStackFolder(dirname(file), file)] : [file];
  return { files, for: hosting, ...report, notes: notes.map((note) => platform.redactor.redact(note)) };
}
