import { defineConfig } from 'vitest/config';
import { unitProjects } from './vitest.config.ts';

/** The tests that start no program, and so need nothing installed or bundled. */
export default defineConfig({
  test: {
    projects: unitProjects([
      'test/unit/{config,core,flows}/**/*.test.ts',
      'test/unit/{docs,cli/terminal,infra/check-*,web/route,web/rules}.test.ts',
    ]),
  },
});
