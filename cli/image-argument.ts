import { parseChartUrl, parseChartVersion } from '../lib/core/model/chart.ts';
import { UsageError } from '../lib/core/model/fault.ts';
import { isImageName, parseImage, type ImageReference } from '../lib/core/model/image.ts';
import { splitImage } from '../lib/core/settings/image-list.ts';

/** Reads `IMAGE:TAG`, or the same of a chart. */
export function imageOf(written: string): ImageReference {
  const image = parseImage(written.trim());
  if (image?.tag ?? image?.digest) return image;
  const { image: name, constraint = '' } = splitImage(written.trim());
  const version = parseChartVersion(constraint);
  if (version && (parseChartUrl(name) ?? isImageName(name))) return { name, ...version };
  throw new UsageError(
    `"${written}" is not an image with a version, like registry.example.com/acme/shop:1.4.0.`,
  );
}
