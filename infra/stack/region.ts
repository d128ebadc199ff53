import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const FALLS_BACK = /^ +region: .*env:AWS_DEFAULT_REGION, (?:null|'us-east-1')\}/m;

/**
 * Whether a deploy would go to a region that nobody chose. The framework has put us-east-1 in the place of a
 * missing one before any plugin loads, so only the file's own text tells.
 */
export function lacksRegion(folder: string, option: string | undefined): boolean {
  const file = join(folder, 'serverless.yml');
  if (option || process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || !existsSync(file)) return false;
  return FALLS_BACK.test(readFileSync(file, 'utf8'));
}
