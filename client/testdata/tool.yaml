# The conversation of golden/*/tool.jsonl, as a scenario.
turns:
  - replies:
      - say: [Running.]
        tools:
          - {name: bash, args: {command: echo hi}, result: "hi\n"}
      - think: Let me think.
        say: Hello from pi.
