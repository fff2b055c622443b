import { test } from "vitest";
import * as pirig from "pirig";
import defineTests from "./suite.cjs";

defineTests(test, pirig);
