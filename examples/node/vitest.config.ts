import { defineConfig } from "vitest/config";

// The test timeout exceeds pirig's 30 seconds for a wait, whose error lists what pi has received.
export default defineConfig({ test: { testTimeout: 40_000, expect: { poll: { timeout: 30_000, interval: 10 } } } });
