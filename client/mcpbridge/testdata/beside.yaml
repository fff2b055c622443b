turns:
  - replies:
      - tools: [{name: mcp__own__echo}]
      - tools: [{name: mcp__echo__echo, args: {text: through the bridge}}]
      - say: Done.
