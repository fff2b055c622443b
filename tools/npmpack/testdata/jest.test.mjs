import { test } from "@jest/globals";
import * as pirig from "pirig";
import defineTests from "./suite.cjs";

defineTests(test, pirig);
