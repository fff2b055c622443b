// A suite for unchanged pi-acp. Run it with "npm install && npm test". PIRIG_PI=latest runs it on real pi.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { createPi, type Scenario, type Tool } from "pirig";
import { describe, expect, test } from "vitest";
import { isLegacyAdapter, startAgent } from "./agent.ts";

function createToolScenario(overrides: Partial<Tool> = {}): Scenario {
  const tool = { name: "bash", args: { command: "ls" }, result: "a.txt\n", ...overrides };
  return { turns: [{ when: /list/, replies: [{ tools: [tool] }, { say: "There is one file." }] }] };
}

describe("a turn", () => {
  test("reports its tool call and its answer", async () => {
    await using pi = await createPi({ scenario: createToolScenario() });
    await using agent = await startAgent(pi);
    expect(await agent.sendPrompt("list the files")).toEqual({ stopReason: "end_turn" });
    expect(agent.getToolCall()).toMatchObject({ status: "completed" });
    expect(agent.getText()).toContain("There is one file.");
  });

  test("ends only after a retry", async ({ skip }) => {
    skip(isLegacyAdapter, "pi-acp 0.0.24 ends the turn at the first agent_end");
    await using pi = await createPi({ scenario: createToolScenario(), faults: ["retry"] });
    await using agent = await startAgent(pi);
    await agent.sendPrompt("list the files");
    expect(agent.getText()).toMatch(/Retrying.*There is one file\./s);
  });

  test("is cancelled in mid-tool", async () => {
    await using pi = await createPi({ scenario: createToolScenario({ breakpoint: "listing" }) });
    await using agent = await startAgent(pi);
    const turn = agent.sendPrompt("list the files");
    await pi.waitForBreakpoint("listing");
    await agent.cancelTurn();
    await pi.waitForCommand("abort");
    expect(await turn).toEqual({ stopReason: "cancelled" });
  });

  test("is not steered by a second prompt, which pi-acp queues itself", async () => {
    await using pi = await createPi({ scenario: createToolScenario({ breakpoint: "listing" }) });
    await pi.addTurn({ when: /count/, replies: [{ say: "One." }] });
    await using agent = await startAgent(pi);
    const firstTurn = agent.sendPrompt("list the files");
    await pi.waitForBreakpoint("listing");
    const secondTurn = agent.sendPrompt("count them");
    await expect.poll(agent.getText).toContain("Queued message");
    expect(pi.getCommands("prompt", "steer")).toMatchObject([{ message: "list the files" }]);
    await pi.resumeBreakpoint("listing");
    await Promise.all([firstTurn, secondTurn]);
    expect(agent.getText()).toMatch(/There is one file\..*One\./s);
  });

  test.for([
    { permission: "allow_once", confirmed: true, status: "completed" },
    { permission: "reject_once", confirmed: false, status: "failed" },
  ] as const)("passes $permission to a dialog", async ({ permission, confirmed, status }, { skip }) => {
    skip(isLegacyAdapter, "pi-acp 0.0.24 does not respond to dialogs");
    await using pi = await createPi({ scenario: createToolScenario({ dialog: { method: "confirm", title: "Allow?", rejected: { result: "Blocked" } } }) });
    await using agent = await startAgent(pi, permission);
    await agent.sendPrompt("list the files");
    expect(pi.getCommands("extension_ui_response")).toMatchObject([{ confirmed }]);
    expect(agent.getToolCall()).toMatchObject({ status });
  });

  test("shows an edit as a diff", async () => {
    const args = { path: "greeting.txt", edits: [{ oldText: "Helo", newText: "Hello" }] };
    const turns = [{ replies: [{ tools: [{ name: "edit", args, breakpoint: "editing" }] }, { say: "Fixed." }] }];
    await using pi = await createPi({ scenario: { turns }, applyEdits: true });
    await using agent = await startAgent(pi);
    const path = join(agent.cwd, "greeting.txt");
    writeFileSync(path, "Helo, world\n");
    const turn = agent.sendPrompt("fix the greeting");
    // pi-acp reads the old text when the tool starts, so the edit waits for that.
    await pi.waitForBreakpoint("editing");
    await expect.poll(agent.getToolCall).toMatchObject({ status: "in_progress" });
    await pi.resumeBreakpoint("editing");
    await turn;
    expect(agent.getToolCall()?.content?.[0]).toMatchObject({ type: "diff", oldText: "Helo, world\n", newText: "Hello, world\n" });
    expect(readFileSync(path, "utf8")).toBe("Hello, world\n");
  });

  test("is rejected if pi has no key", async () => {
    await using pi = await createPi({ faults: ["reject"] });
    await using agent = await startAgent(pi);
    await expect(agent.sendPrompt("hello")).rejects.toThrow(/Authentication required/);
  });
});

describe("a session", () => {
  test("sends pi the prompt, its images and the steering mode", async () => {
    await using pi = await createPi();
    await using agent = await startAgent(pi);
    const image = { type: "image", mimeType: "image/png", data: "AAAA" } as const;
    await agent.sendPrompt("/steering all");
    await agent.sendPrompt("describe this", image);
    expect(pi.getProcesses()).toMatchObject([{ argv: ["--mode", "rpc", "--no-themes"] }]);
    expect(pi.getCommands("set_steering_mode", "prompt")).toMatchObject([{ mode: "all" }, { message: "describe this", images: [image] }]);
  });

  test("is resumed in a new process", async () => {
    await using pi = await createPi();
    await using agent = await startAgent(pi);
    await agent.sendPrompt("hello");
    await agent.loadSession();
    expect(pi.getProcesses()[1]?.argv).toContain("--session");
    await expect.poll(() => agent.updates).toContainEqual({ sessionUpdate: "user_message_chunk", content: { type: "text", text: "hello" } });
  });
});

// These assert the wrong behavior, and fail when pi-acp is fixed. With test.fails, an error in the setup would also pass.
describe("known bugs of pi-acp", () => {
  test("a crash does not end the turn", async () => {
    await using pi = await createPi({ scenario: createToolScenario({ breakpoint: "listing" }) });
    await using agent = await startAgent(pi);
    const turn = agent.sendPrompt("list the files").catch(() => "rejected");
    await pi.waitForBreakpoint("listing");
    await pi.injectFault("crash:code=7");
    expect(await Promise.race([turn, setTimeout(1000, "still pending")])).toBe("still pending");
  });

  test.for(['reject:message="The session is locked"', "provider-error"] as const)("%s is reported as a completed turn", async (fault) => {
    await using pi = await createPi({ faults: [fault] });
    await using agent = await startAgent(pi);
    expect(await agent.sendPrompt("hello")).toEqual({ stopReason: "end_turn" });
  });
});
