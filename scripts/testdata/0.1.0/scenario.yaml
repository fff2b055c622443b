# This scenario uses every key of format 1.
$schema: ../../../docs/scenario.schema.json
pirig: 1
models:
  - provider: acme
    id: large
    name: Acme Large
    reasoning: true
    images: true
    contextWindow: 50000
    maxTokens: 2000
    cost: {input: 1.5, output: 2, cacheRead: 0.25, cacheWrite: 3}
settings:
  defaultThinkingLevel: high
  steeringMode: all
  followUpMode: all
  retry: {enabled: true, maxRetries: 2, baseDelayMs: 1}
  compaction: {enabled: true, reserveTokens: 1000, keepRecentTokens: 1}
commands:
  - name: deploy
    description: Deploy the site
    dialog: {method: select, title: Where?, options: [staging, production], timeout: 60000}
    notify: Deploying
    prompt: deploy now
turns:
- when: ^list .* files$
  replies:
  - think: Let me look.
    say: ["Run", "ning \ud83d", "\ude00."]
    usage: {input: 7, output: 8, cacheRead: 9}
    tools:
    - id: first
      name: read
      args: &args {path: a.txt, offset: 1.50, tags: [007, 'x: y', ~]}
      dialog: {method: confirm, title: Allow?, message: It reads a.txt.}
      updates: [one]
      result: |
        one
        two
      details: *args
    - {name: missing, result: Tool missing not found, isError: true}
  - error: {status: 503, message: overloaded}
  - say: >-
      There is
      one file.
- when: deploy now
  replies:
  - {say: Deployed up to the limit, stop: length}
- when: wait
  repeat: true
  replies:
  - say: Waiting.
    hold: true
    tools: [{name: lookup, bridge: true, hold: true}]
summary: {say: The files were listed.}
responses:
  bash: {data: {output: "hi\n"}}
  set_model: {error: no such model}
faults: [split]
