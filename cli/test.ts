import type { NonEmpty } from '../lib/core/model/collections.ts';
import { ungatedInput } from '../lib/core/model/decision-input.ts';
import { decided, versionToWrite, type Decision } from '../lib/core/model/decision.ts';
import { asFault, Fault, UsageError } from '../lib/core/model/fault.ts';
import { formatImage, formatVersion, type Naming } from '../lib/core/model/image.ts';
import type { Instance } from '../lib/core/model/ports/access.ts';
import { REASONS } from '../lib/core/model/reasons/index.ts';
import { parseReference } from '../lib/core/model/reference.ts';
import { parseSelection } from '../lib/core/settings/selection.ts';
import { describeCandidates, describeDecision } from '../lib/core/status/describe.ts';
import { Evaluator } from '../lib/flows/decide/evaluator.ts';
import { OneShot } from '../lib/runtime/local/one-shot.ts';
import { createServices } from '../lib/runtime/services.ts';
import { candidateLines } from './candidates.ts';
import { openSession, type CommonOptions } from './options.ts';
import { indent, paint, print, printable, printJson, progress } from './terminal.ts';

export interface TestOptions extends CommonOptions {
  updateStrategy?: string;
  semverConstraint?: string;
  allowTags?: string;
  ignoreTags?: string[];
  platforms?: string[];
  sortKey?: string;
  credentials?: string;
}

function readFlags(image: string, options: TestOptions, naming: Naming): ReturnType<typeof parseSelection> {
  const { updateStrategy: strategy, semverConstraint: constraint, allowTags, sortKey, credentials } = options;
  const { ignoreTags, platforms } = options;
  try {
    if (credentials !== undefined) parseReference(credentials);
    return parseSelection({ image, strategy, constraint, allowTags, sortKey, ignoreTags, platforms }, naming);
  } catch (error) {
    throw error instanceof Fault ? new UsageError(error.message) : error;
  }
}

export async function testCommand(written: string, options: TestOptions): Promise<number> {
  const { config, platform, openStore } = openSession(options);
  const services = createServices({ ...config, dryRun: true }, platform);
  const { context } = new OneShot(services, (await openStore('read')).store, platform.clock);
  const { selection, ...artifact } = readFlags(written, options, context.naming);

  const { name: image, repository } = artifact;
  // It is only connected to if a login refers to one of its secrets.
  const [instance] = context.openInstances() as NonEmpty<Instance>;

  progress(`Asking the registry for ${image}`);
  const input = ungatedInput({ repository, selection }, platform.clock.now());
  const { decision, credential } = await new Evaluator(context)
    .ask(instance.access, { artifact, pullSecret: options.credentials }, input)
    .catch((error: unknown): { decision: Decision; credential?: string } => {
      if (error instanceof UsageError) throw error;
      const { reason, message } = asFault(error);
      return { decision: decided(reason, platform.redactor.redact(message)) };
    });
  progress('');

  const { reason, excluded, waits } = decision;
  const message = describeDecision({ instance: instance.name, artifact, update: decision, waits });
  const candidates = describeCandidates(decision.candidates, waits, instance.name);
  const version = versionToWrite(decision);
  if (options.json) {
    const selected = version ? formatVersion(version) : null;
    printJson({
      selected,
      image,
      strategy: selection.strategy,
      reason,
      message,
      credential,
      candidates,
      excluded,
    });
  } else {
    print(
      version ? paint('green', formatImage({ name: image, ...version })) : printable(`${reason}: ${message}`),
    );
    if (credential)
      print(
        '',
        `By ${selection.strategy}, with the login ${printable(credential)}:`,
        ...candidateLines({ candidates, excluded }).map((line) => indent(line)),
      );
  }
  return Number(REASONS[reason].outcome === 'failed');
}
