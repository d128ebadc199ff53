import { defineConfig, type TestProjectConfiguration } from 'vitest/config';

const setupFiles = ['test/support/each-file.ts'];
// A mocked module needs a process of its own.
const mocking = ['test/unit/core/settings/limits.test.ts'];
const unit = { setupFiles, testTimeout: 120_000, hookTimeout: 120_000 };

export const unitProjects = (include: string[]): TestProjectConfiguration[] => [
  // Loading the source anew would take longer than most of these files do.
  { test: { ...unit, name: 'unit', include, exclude: mocking, isolate: false } },
  { test: { ...unit, name: 'unit, mocked', include: mocking } },
];

export default defineConfig({
  test: {
    globalSetup: ['test/support/global-setup.ts'],
    // Real servers are heavy, and small machines have two cores. The other workers fill the waits for Argo CD.
    maxWorkers: 4,
    projects: [
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          setupFiles,
          testTimeout: 300_000,
          hookTimeout: 400_000,
        },
      },
      ...unitProjects(['test/unit/**/*.test.ts']),
    ],
  },
});
