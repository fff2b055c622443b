import { test } from "node:test";
import * as pirig from "pirig";
import defineTests from "./suite.cjs";

defineTests(test, pirig);
