import type { Tracked } from '../../edits/tracked.ts';
import { chartOfSource } from '../../model/chart.ts';
import type { Shown } from '../kind.ts';
import { runningCharts, runningChartVersions } from './running.ts';
import { findChartSource } from './source.ts';

export function chartShown(tracked: Tracked): Shown {
  const { app, watch } = tracked;
  const target = watch.writeBack.method === 'git' ? watch.writeBack.target?.kind : undefined;
  const sourceRef = target === 'chart' || target === 'kustomization' ? undefined : findChartSource(tracked);
  if (!sourceRef) return { watch, running: [], shownBy: 'commit', inUse: true };
  const running = runningChartVersions(runningCharts(app), watch.repository);
  return {
    watch: { ...watch, chart: chartOfSource(sourceRef.source) },
    running,
    shownBy: 'source',
    inUse: true,
  };
}
