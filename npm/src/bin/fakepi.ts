#!/usr/bin/env node
import { runProgram } from "../programs.ts";

runProgram("fakepi");
